"""Training as a user would write it: PyWavelets once, then as many steps of the same size as judder takes at most."""

import timing  # noqa: F401  # isort: skip

import sys

import numpy as np
import pyarrow.parquet as pq
import torch
from libraries import with_pywavelets

from judder_models.networks.autoencoder import Autoencoder
from judder_models.networks.optimisation import Schedule

table = pq.read_table(sys.argv[1])
transform = with_pywavelets(800, 1024)
samples = np.stack([table[axis].to_numpy() for axis in "xyz"])
starts = range(0, samples.shape[1] - 1023, 512)
images = torch.from_numpy(np.stack([transform(samples[None, :, at : at + 1024]) for at in starts])).float()
throttle = torch.tensor(table["throttle"].to_numpy()[starts])
network = Autoencoder(3)
optimiser = torch.optim.Adam(network.parameters(), Schedule.learning_rate)
for _ in range(Schedule.epochs * Schedule.steps_per_epoch):
    batch = torch.randint(len(images) - 3, (8, 1)) + torch.arange(4)
    optimiser.zero_grad()
    network.loss(images[batch], throttle[batch], torch.full((8,), 4)).backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    optimiser.step()
