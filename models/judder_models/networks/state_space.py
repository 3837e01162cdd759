"""A gated selective state-space block, in the manner of Mamba.

Shapes, for b sequences of s steps, with d channels and n states for each channel:
    x, y      (b, s, d)   the input and the output of the scan
    delta     (b, s, d)   the step size, which is positive
    a         (n, d)      the diagonal state matrix, which is negative, so that states decay
    b, c      (b, s, n)   the input and output matrices
    h         (b, n, d)   the state at one step

The block is selective because delta, b and c depend on x.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

# Through softplus, steps start between 0.05 and 0.31. So at first the slowest state remembers 3 to 20 steps.
_STEP_BIAS_RANGE = (-3.0, -1.0)


def selective_scan(x: Tensor, delta: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """Run `h[t] = exp(delta[t] a) h[t-1] + delta[t] b[t] x[t]` from `h = 0`, and return `y[t] = c[t] . h[t]`."""
    decay = torch.exp(delta.unsqueeze(2) * a)  # (b, s, n, d)
    drive = (delta * x).unsqueeze(2) * b.unsqueeze(3)  # (b, s, n, d)
    h = [drive[:, 0]]
    for t in range(1, x.shape[1]):
        h.append(torch.addcmul(drive[:, t], decay[:, t], h[t - 1]))
    return (torch.stack(h, dim=1) * c.unsqueeze(3)).sum(dim=2)


class SelectiveStateSpace(nn.Module):
    """A residual block around the scan. It is causal: a step's output depends on no later step."""

    def __init__(self, channels: int, *, states: int = 4, step_rank: int = 12) -> None:
        """Each step's `channels` step sizes are made from only `step_rank` numbers, which saves weights."""
        super().__init__()
        self._selection_sizes = [step_rank, states, states]  # of delta at its low rank, b and c
        self.norm = nn.LayerNorm(channels)
        self.signal_and_gate = nn.Linear(channels, 2 * channels)
        self.select = nn.Linear(channels, sum(self._selection_sizes), bias=False)
        self.step = nn.Linear(step_rank, channels)
        decay_rates = torch.arange(1.0, states + 1)  # at first, each channel's states decay at the rates 1, 2, ...
        self.log_rates = nn.Parameter(decay_rates.log()[:, None].repeat(1, channels))
        self.skip = nn.Parameter(torch.ones(channels))
        self.out = nn.Linear(channels, channels)
        nn.init.uniform_(self.step.bias, *_STEP_BIAS_RANGE)

    def forward(self, steps: Tensor) -> Tensor:
        """Take and return `(b, s, d)`."""
        projected = functional.silu(self.signal_and_gate(self.norm(steps)))
        x, gate = projected.chunk(2, dim=-1)

        low_rank_delta, b, c = self.select(x).split(self._selection_sizes, dim=-1)
        delta = functional.softplus(self.step(low_rank_delta))
        a = -self.log_rates.exp()
        y = selective_scan(x, delta, a, b, c)
        y = torch.addcmul(y, self.skip, x)

        update: Tensor = self.out(y * gate)
        return steps + update
