"""The optimisation loop of all networks: Adam with a falling learning rate, clipped gradients and early stopping."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, nn

from judder.errors import InputError

_Batch = TypeVar("_Batch")

# Called after each epoch with its number from 1, the most epochs that there can be, and the held-out loss.
Progress = Callable[[int, int, float], None]

_MAX_GRADIENT_NORM = 1.0  # the usual bound, which keeps one odd batch from undoing what was learnt
# An epoch counts as better if its loss is below this share of the best. Smaller gains must not keep training going.
_BETTER_LOSS_SHARE = 0.999


@dataclass(frozen=True)
class Schedule:
    """How a network is trained. An epoch is a fixed number of steps, so training takes no longer on more data."""

    epochs: int = 20  # the most; training may stop early
    steps_per_epoch: int = 25  # each step is one batch
    learning_rate: float = 3e-3  # of the first epoch; it falls in a straight line towards 0
    patience: int = 4  # epochs in a row without a better held-out loss, after which training stops
    seed: int = 0
    device: str = "auto"  # or cpu, or cuda
    search_trials: int = 0  # for cycles: random architectures to try as well
    masking: bool = True  # for cycles: whether to mask runs of time and of frequency

    def torch_device(self) -> torch.device:
        """Return the device to train on. Raises InputError if it is unknown or not there."""
        if self.device not in ("auto", "cpu", "cuda"):
            raise InputError(f"--device must be auto, cpu or cuda, not {self.device!r}")
        if self.device != "cpu" and torch.cuda.is_available():
            return torch.device("cuda")
        if self.device == "cuda":
            raise InputError("--device cuda needs a GPU and a CUDA build of torch")
        return torch.device("cpu")


def optimise(
    network: nn.Module,
    loss: Callable[[_Batch], Tensor],
    batches: Iterator[_Batch],
    held_out: list[_Batch],
    schedule: Schedule,
    progress: Progress | None = None,
) -> float:
    """Train the network in place, and return its best mean loss over the `held_out` batches.

    `loss` must move a batch to the schedule's device. The network is left on the CPU and in evaluation mode, with the
    weights of its best epoch.
    """
    network.to(schedule.torch_device())
    optimiser = torch.optim.Adam(network.parameters(), schedule.learning_rate, fused=True)
    best_loss = math.inf
    best_epoch = 0
    best_weights = copy.deepcopy(network.state_dict())

    for epoch in range(1, schedule.epochs + 1):
        share_done = (epoch - 1) / schedule.epochs
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * (1 - share_done)
        network.train()
        for _ in range(schedule.steps_per_epoch):
            optimiser.zero_grad()
            loss(next(batches)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM, foreach=True)
            optimiser.step()

        network.eval()
        held_out_loss = _mean_loss(loss, held_out)
        if progress:
            progress(epoch, schedule.epochs, held_out_loss)

        if held_out_loss < best_loss * _BETTER_LOSS_SHARE:
            best_loss = held_out_loss
            best_epoch = epoch
            best_weights = copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= schedule.patience:
            break

    network.load_state_dict(best_weights)
    network.cpu().eval()
    return best_loss


@torch.no_grad()
def _mean_loss(loss: Callable[[_Batch], Tensor], batches: list[_Batch]) -> float:
    return sum(float(loss(batch)) for batch in batches) / len(batches)
