"""A sensor's side of the gateway, with the standard library alone: `python http_gateway.py URL [SECONDS]`.

Replace `read_sample` with your accelerometer's driver. If the gateway has a token, put it in JUDDER_TOKEN.
"""

import json
import math
import os
import sys
import time
from http import HTTPStatus
from urllib.error import HTTPError
from urllib.request import Request, urlopen

RATE_HZ = 800  # your accelerometer's
FRAME_SAMPLES = 512  # smaller frames arrive sooner, and larger ones need fewer requests
TIMEOUT_S = 30  # an answer waits for Kafka; without one in this time, the frame is sent again
RETRY_WAIT_S = 1  # unless the gateway asks for another
NS_PER_S = 10**9  # frames are stamped in nanoseconds

# The answers with which the gateway asks for the same frame again, later.
TRY_AGAIN = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)


def read_sample(number: int) -> list[float]:
    """Return x, y and z in m/s². This stand-in is a simulated hum, with gravity along z."""
    hum_hz = 50
    gravity_ms2 = 9.81
    phase = 2 * math.pi * hum_hz * number / RATE_HZ
    return [math.sin(phase), math.sin(phase + 1), math.sin(phase + 2) + gravity_ms2]


def deliver(url: str, frame: dict) -> None:
    """Return once the frame is safe in Kafka, and exit if the gateway refuses it. Sending it twice does no harm."""
    token = os.environ.get("JUDDER_TOKEN", "")
    request = Request(
        f"{url}/frames",
        data=json.dumps(frame).encode(),
        headers={"Content-Type": "application/json", "Authorization": f"Bearer {token}"},
    )
    while True:
        try:
            urlopen(request, timeout=TIMEOUT_S).close()
            return
        except HTTPError as error:
            if error.code not in TRY_AGAIN:
                sys.exit(f"refused: {error.read().decode()}")
            wait_s = int(error.headers.get("Retry-After", RETRY_WAIT_S))
        except OSError:  # the gateway cannot be reached, or does not answer
            wait_s = RETRY_WAIT_S
        time.sleep(wait_s)


def main(url: str, seconds: str = "60") -> None:
    """Send frames in real time."""
    began_ns = time.time_ns()
    total_samples = round(float(seconds) * RATE_HZ)
    for first_sample in range(0, total_samples, FRAME_SAMPLES):
        next_first_sample = first_sample + FRAME_SAMPLES
        samples = [read_sample(number) for number in range(first_sample, next_first_sample)]

        # A real driver takes a frame's time to read one. The stand-in does not, so wait for the frame's end.
        end_s = began_ns / NS_PER_S + next_first_sample / RATE_HZ
        time.sleep(max(0, end_s - time.time()))

        frame = {
            "v": 1,
            "sensor": "example",
            "axes": "xyz",
            "samples": samples,
            "start_ns": began_ns + first_sample * NS_PER_S // RATE_HZ,
            "first_sample": first_sample,
            "rate_hz": RATE_HZ,
        }
        deliver(url, frame)


if __name__ == "__main__":
    main(*sys.argv[1:])
