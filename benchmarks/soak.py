"""Memory over time while sensors come and go: `python benchmarks/soak.py [MINUTES]`.

100 simulated sensors report at any time. Every 3.2 s one leaves and another joins; after 300 ids they start to return.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

from fleet import deployment, frames, in_ticks, megabytes, metric

from judder_services.bus.sending import send_frames


def main(minutes):
    with (
        deployment(partitions=2, park_after_s=60, archive_flush_s=120) as (cluster, folder),
        ThreadPoolExecutor(1) as pool,
    ):
        cluster.options["archive"] = folder / "archive"
        scorer, archiver = cluster.serve("features", "scorer", "--model", folder / "bundle"), cluster.serve("archiver")
        stream = frames(round(minutes * 60 / 0.64), lambda step: [(step // 5 + n) % 300 for n in range(100)])
        sending, began = pool.submit(send_frames, in_ticks(stream), cluster.settings), time.monotonic()
        print("minute  scorer MB  archiver MB  states in memory  lag")
        while wait([sending], minutes * 4).not_done:
            figures = (
                megabytes(scorer),
                megabytes(archiver),
                metric(scorer, "judder_states_in_memory"),
                metric(scorer, "judder_lag_messages"),
            )
            print(
                "{:6.0f} {:10.0f} {:12.0f} {:17.0f} {:4.0f}".format((time.monotonic() - began) / 60, *figures),
                flush=True,
            )
        print(sending.result(), "frames")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 30)
