"""From a bundle's description of its network to the network."""

from collections.abc import Callable
from functools import partial

import safetensors.torch

from judder_models.bundle import Architecture, Bundle
from judder_models.networks.autoencoder import Autoencoder
from judder_models.networks.base import Network
from judder_models.networks.cycle_autoencoder import CycleAutoencoder
from judder_models.networks.lstm_autoencoder import LstmAutoencoder

# Bundles store these names.
_NETWORKS: dict[str, Callable[..., Network]] = {
    "cnn-bigru-ssm": Autoencoder,
    "cnn-bigru": partial(Autoencoder, state_space=False),
    "cnn": partial(Autoencoder, gru=False, state_space=False),
    "lstm": LstmAutoencoder,
    "cycle-cnn": CycleAutoencoder,
}


def build_network(architecture: Architecture, axes: int) -> Network:
    """Return an untrained network for a sensor with this many axes. Its weights come from torch's global generator."""
    make_network = _NETWORKS[architecture.name]
    return make_network(axes, **architecture.options)


def load_network(bundle: Bundle) -> Network:
    """Return the bundle's trained network, on the CPU and in evaluation mode."""
    network = build_network(bundle.card.architecture, len(bundle.card.profile.axes))
    network.load_state_dict(safetensors.torch.load(bundle.weights))
    return network.eval()
