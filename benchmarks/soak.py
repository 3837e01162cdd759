"""Each pod's memory over time while sensors come and go: `python benchmarks/soak.py [MINUTES]`.

100 simulated sensors report at any time. Every 3.2 s one leaves and another joins; after 300 ids they start to return.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from http.client import HTTPConnection

from fleet import deployment, frames, in_ticks, megabytes, metric, start_pods

from judder.messages.frames import encode_frame
from tests.support import eventually
from tests.support.cluster import outcomes

REPORTS = 20
LINKS = 10  # connections to the gateway, each with its share of the sensors


def reporting(step):
    """Return the numbers of the sensors that send at this step."""
    return [(step // 5 + number) % 300 for number in range(100)]


def post(stream, port):
    """Send each frame through the gateway, and return their number."""
    connection = HTTPConnection("127.0.0.1", port)
    count = 0
    for frame in stream:
        while True:
            connection.request("POST", "/frames", encode_frame(frame))
            answer = connection.getresponse()
            answer.read()
            if answer.status != 503:
                break
        assert answer.status == 200, answer.status
        count += 1
    return count


def main(minutes):
    settings = {"partitions": 2, "park_after_s": 60, "archive_flush_s": 120, "retention_hours": 0.25}
    with deployment(**settings) as (cluster, folder), ThreadPoolExecutor(LINKS) as pool:
        pods = start_pods(cluster, folder)
        steps = round(minutes * 60 / 0.64)

        def link(number):
            stream = frames(steps, lambda step: [s for s in reporting(step) if s % LINKS == number])
            return post(in_ticks(stream), pods["gateway"].port)

        sending = [pool.submit(link, number) for number in range(LINKS)]
        began = time.monotonic()
        print("minute", *(f"{name:>9}" for name in pods), "(MB)  states    lag")
        while wait(sending, minutes * 60 / REPORTS).not_done:
            memory = (f"{megabytes(process):9.0f}" for process in pods.values())
            states, lag = (metric(pods["pipeline"], f"judder_{name}") for name in ("states_in_memory", "lag_messages"))
            print(f"{(time.monotonic() - began) / 60:6.0f}", *memory, f"{states:12.0f} {lag:6.0f}", flush=True)
        sent = sum(future.result() for future in sending)
        eventually(lambda: outcomes(pods["pipeline"]).total() >= sent)
        print(sent, "frames sent:", dict(outcomes(pods["pipeline"])))


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 60)
