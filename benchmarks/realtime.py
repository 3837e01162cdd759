"""A fleet in real time through one process: `python benchmarks/realtime.py [SENSORS] [MINUTES] [shared|own]`.

With `own`, each sensor has a baseline of its own in a registry.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import numpy as np
from fleet import Tally, cpu_s, deployment, frames, in_ticks, megabytes, metric, trained
from prometheus_client.parser import text_string_to_metric_families

from judder.messages.results import decode_results
from judder.storage import Store
from judder_models.bundle import Bundle
from judder_models.registry import Registry
from judder_services.bus.sending import send_frames


def promote_each(sensors, registry):
    """The baselines differ by a hair, which is enough that none can be shared."""
    parent = trained()
    rng = np.random.default_rng()
    for number in range(sensors):
        quiet_db = parent.baseline["quiet_db"] + rng.normal(0, 0.01)
        registry.promote(
            Bundle.seal(parent.card, parent.weights, parent.baseline | {"quiet_db": quiet_db}), f"sensor-{number}"
        )


def own_delay(process):
    """Count the messages in each bucket of the worker's own delay."""
    families = text_string_to_metric_families(urlopen(f"http://127.0.0.1:{process.port}/metrics").read().decode())
    samples = (sample for family in families for sample in family.samples)
    return {float(s.labels["le"]): s.value for s in samples if s.name == "judder_processing_seconds_bucket"}


def main(sensors=1000, minutes=10, baselines="shared"):
    sensors = int(sensors)
    minutes = float(minutes)
    with deployment(partitions=2) as (cluster, folder), ThreadPoolExecutor(1) as pool:
        if baselines == "own":
            promote_each(sensors, Registry(Store(str(folder / "registry"))))
        source = ("--registry", folder / "registry") if baselines == "own" else ("--model", folder / "bundle")
        worker = cluster.serve("features", "scorer", *source)
        results = cluster.enter_context(Tally(cluster.settings))
        steps = round(minutes * 60 / 0.64)
        sending = pool.submit(send_frames, in_ticks(frames(steps, lambda _: range(sensors))), cluster.settings)
        print(f"{sensors} simulated sensors, {baselines} baselines\nminute  share of a core     MB    lag")
        delays = []
        began = time.monotonic()
        used_s = cpu_s(worker)
        for part in range(1, 11):
            while time.monotonic() - began < part * minutes * 6:
                for record in results.poll():
                    delays.append(time.time() - decode_results(record.value.partition(b"\n")[0])[0].end_ns / 1e9)
            if part == 1:  # every sensor is new in the first seconds
                delays = []
                early = own_delay(worker)
            before_s = used_s
            used_s = cpu_s(worker)
            lag = metric(worker, "judder_lag_messages")
            share = (used_s - before_s) / (minutes * 6)
            print(f"{part * minutes / 10:6.1f} {share:16.2f} {megabytes(worker):6.0f} {lag:6.0f}", flush=True)
        results.reach(sending.result() - sensors)
        counts = {limit: count - early[limit] for limit, count in own_delay(worker).items()}
        for share in 0.5, 0.99:
            own_s = min(limit for limit, count in counts.items() if count >= share * counts[np.inf])
            print(
                f"quantile {share}: judder's own delay is under {own_s} s of {np.quantile(delays, share):.3f} s in all"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
