"""The one optimisation loop: Adam, clipped gradients, early stopping."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, nn

from judder.errors import InputError

_Batch = TypeVar("_Batch")
Progress = Callable[[int, int, float], None]  # epoch, most epochs, held-out loss


@dataclass(frozen=True)
class Schedule:
    """An epoch is a fixed number of steps, so training takes no longer on more data."""

    epochs: int = 20
    steps: int = 25
    learning_rate: float = 3e-3
    patience: int = 4
    seed: int = 0
    device: str = "auto"
    trials: int = 0  # random architectures to try as well
    masking: bool = True  # of time and frequency, for cycles

    def torch_device(self) -> torch.device:
        if self.device not in ("auto", "cpu", "cuda"):
            raise InputError(f"--device must be auto, cpu or cuda, not {self.device!r}")
        if self.device == "cuda" and not torch.cuda.is_available():
            raise InputError("--device cuda needs a GPU and a CUDA build of torch")
        return torch.device("cuda" if self.device != "cpu" and torch.cuda.is_available() else "cpu")


def optimise(
    network: nn.Module,
    loss: Callable[[_Batch], Tensor],
    batches: Iterator[_Batch],
    held_out: list[_Batch],
    schedule: Schedule,
    progress: Progress | None = None,
) -> float:
    """Leave the network, on the CPU, with the weights that did best on `held_out`, and return that loss."""
    network.to(schedule.torch_device())
    optimiser = torch.optim.Adam(network.parameters(), schedule.learning_rate, fused=True)
    best_loss, best_epoch, best = math.inf, 0, copy.deepcopy(network.state_dict())
    for epoch in range(1, schedule.epochs + 1):
        network.train()
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * (1 - (epoch - 1) / schedule.epochs)
        for _ in range(schedule.steps):
            optimiser.zero_grad()
            loss(next(batches)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
        network.eval()
        with torch.no_grad():
            current = sum(float(loss(batch)) for batch in held_out) / len(held_out)
        if progress:
            progress(epoch, schedule.epochs, current)
        if current < best_loss * 0.999:
            best_loss, best_epoch, best = current, epoch, copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= schedule.patience:
            break
    network.load_state_dict(best)
    network.cpu().eval()
    return best_loss
