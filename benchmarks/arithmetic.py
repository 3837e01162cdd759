"""How near the scalogram and the network come to one core's arithmetic limit, taken as a large float32 product."""

from timing import best_s  # isort: skip

import numpy as np
from fleet import SEED, flight
from torch.utils.flop_counter import FlopCounterMode

from judder.dsp import cwt
from judder.dsp._lanes import LANES
from judder.windowing.features import features_of
from judder.windowing.profile import Profile
from judder_models.networks.autoencoder import Autoencoder

matrix = np.ones((1024, 1024), np.float32)
windows = np.random.default_rng().normal(size=(128, 3, 1024)).astype("f4")
limit = 2 * 1024**3 / best_s({"product": lambda: matrix @ matrix})["product"]
print(f"limit      {limit / 1e9:.0f} GFLOP/s")

# By the usual count, a complex FFT takes 5 n log2(n) operations, a real one half as many, and a complex product 6.
length, groups = cwt._plan(1024, 800.0, None, cwt.ROWS, cwt.COLUMNS)
rows = sum(LANES * (5 * len(g.roots) * np.log2(len(g.roots)) + 6 * len(g.filters)) for g in groups)
network = Autoencoder(3).eval()
features = next(features_of([flight(90, SEED)], Profile.for_rate(800.0, "xyz")))
runs = {
    "scalogram": lambda: cwt.scalogram(windows, rate_hz=800),
    "network": lambda: network.misfit(features, [[np.zeros(192, np.float32)] * 3 for _ in features]),
}
with FlopCounterMode(display=False) as counter:
    runs["network"]()
operations = {"scalogram": 3 * (rows + 2.5 * length * np.log2(length)), "network": counter.get_total_flops() / 128}
for name, seconds in best_s(runs).items():
    share = operations[name] * 128 / seconds / limit
    print(f"{name:10} {operations[name] / 1e6:.1f} MFLOP in {seconds / 128 * 1e6:.0f} µs: {share:.0%} of the limit")
