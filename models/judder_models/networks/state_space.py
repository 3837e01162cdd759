"""A gated selective state-space block, in the manner of Mamba.

Shapes: b sequences, s steps, d channels, n states for each channel.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


def selective_scan(x: Tensor, delta: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """Run h[t] = exp(delta[t] a) h[t-1] + delta[t] b[t] x[t] from h = 0, and return y[t] = c[t] . h[t].

    `x` and `delta` are (b, s, d), `a` is (n, d), `b` and `c` are (b, s, n).
    """
    decay = torch.exp(delta.unsqueeze(2) * a)
    drive = (delta * x).unsqueeze(2) * b.unsqueeze(3)
    states = [drive[:, 0]]
    for step in range(1, x.shape[1]):
        states.append(torch.addcmul(drive[:, step], decay[:, step], states[-1]))
    return (torch.stack(states, dim=1) * c.unsqueeze(3)).sum(dim=2)


class SelectiveStateSpace(nn.Module):
    """Causal: a step's output depends on no later step. Step size, input and output maps all depend on the input."""

    def __init__(self, channels: int, states: int = 4, step_rank: int = 12) -> None:
        super().__init__()
        self.sizes = [step_rank, states, states]
        self.norm = nn.LayerNorm(channels)
        self.signal_and_gate = nn.Linear(channels, 2 * channels)
        self.select = nn.Linear(channels, sum(self.sizes), bias=False)
        self.step = nn.Linear(step_rank, channels)
        self.log_rates = nn.Parameter(torch.arange(1.0, states + 1).log()[:, None].repeat(1, channels))
        self.skip = nn.Parameter(torch.ones(channels))
        self.out = nn.Linear(channels, channels)
        nn.init.uniform_(self.step.bias, -3.0, -1.0)

    def forward(self, steps: Tensor) -> Tensor:
        x, gate = functional.silu(self.signal_and_gate(self.norm(steps))).chunk(2, dim=-1)
        step, b, c = self.select(x).split(self.sizes, dim=-1)
        y = selective_scan(x, functional.softplus(self.step(step)), -self.log_rates.exp(), b, c)
        update: Tensor = self.out(torch.addcmul(y, self.skip, x) * gate)
        return steps + update
