"""The Lag-Lead module, equation by equation, with loops where the paper has recurrences."""

import torch
from torch import nn
from torch.nn import functional

K_G = torch.tensor([[1.0, 2, 1], [2, 4, 2], [1, 2, 1]]) / 16
K_L = torch.tensor([[-1.0, -1, -1], [-1, 8, -1], [-1, -1, -1]]) / 8


def recurrence(x, b0, b1, a0, a1, axis):
    """Eq. 6, from a zero state."""
    previous_x = previous_y = 0
    outputs = []
    for current in x.unbind(axis):
        previous_y = (b0 * current + b1 * previous_x - a1 * previous_y) / a0
        previous_x = current
        outputs.append(previous_y)
    return torch.stack(outputs, axis)


def bidirectional(x, coefficients, axis):
    """Eq. 14."""
    backward = recurrence(x.flip(axis), *coefficients, axis).flip(axis)
    return (recurrence(x, *coefficients, axis) + backward) / 2


def both_axes(x, coefficients):
    """Eq. 15."""
    return (bidirectional(x, coefficients, 2) + bidirectional(x, coefficients, 3)) / 2


def depthwise(x, kernel):
    channels = x.shape[1]
    return functional.conv2d(x, kernel.to(x).repeat(channels, 1, 1, 1), padding=1, groups=channels)


class LiteralLagLead(nn.Module):
    def __init__(self, channels, t1=0.2, t2=0.1, alpha=0.2, beta=5.0, k=1.0, ts=1.0, strength=1.0):
        super().__init__()
        self.lag = k * (ts + 2 * alpha * t1), k * (ts - 2 * alpha * t1), ts + 2 * t1, ts - 2 * t1
        self.edge = k * (ts + 2 * t2), k * (ts - 2 * t2), ts + 2 * beta * t2, ts - 2 * beta * t2
        self.strength = strength
        self.fuse = nn.Sequential(
            nn.Conv2d(3 * channels, channels, 1, bias=False), nn.BatchNorm2d(channels), nn.SiLU()
        )

    def forward(self, x):
        lag = both_axes(depthwise(x, K_G), self.lag)
        lead = x + self.strength * both_axes(depthwise(x, K_L), self.edge)  # Eq. 13
        return self.fuse(torch.cat([x, lag, lead], dim=1))  # Eq. 20
