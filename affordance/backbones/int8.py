"""Linear layers and convolutions in 8 bits, for x86 CPUs without bfloat16.

A few tokens of these vision transformers are a hundred times the rest, in single channels, which
torch's own dynamic quantisation cannot hold. So each token has its own scale here, and inputs and
weights are first turned by a Hadamard matrix, which spreads a channel over its neighbours and
leaves the product as it is (as in Ashkboos et al., QuaRot, 2024).
"""

import math

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

_WEIGHT_STEPS = 64
"""Not 127: AVX2 adds two products of a byte and a weight in 16 bits, which would saturate."""
_SPREAD = 32
_HALF = torch.tensor(0.5)


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        block = math.gcd(_SPREAD, linear.in_features)
        self._turn = torch.from_numpy(hadamard(block) / block**0.5).float()
        steps, self._scales = _steps(self._turned(linear.weight.detach()))
        self._packed = torch.ops.onednn.qlinear_prepack(steps.to(torch.int8), None)
        self._zeros = torch.zeros(len(steps), dtype=torch.long)
        bias = torch.zeros(len(steps)) if linear.bias is None else linear.bias.detach()
        self._offsets = torch.stack([steps.sum(1) * self._scales, bias])

    def forward(self, inputs: Tensor) -> Tensor:
        """From float32 (..., in) to float32 (..., out)."""
        rows = self._turned(inputs.flatten(0, -2))
        low = rows.amin(1, keepdim=True)
        step = (rows.amax(1, keepdim=True) - low) / 255 + 1e-12
        levels = rows.sub_(low - step / 2).mul_(1 / step).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._packed, self._scales, self._zeros, None,
            1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        product.mul_(step).addmm_(torch.cat([low, torch.ones_like(low)], 1), self._offsets)
        return product.unflatten(0, inputs.shape[:-1])

    def _turned(self, rows: Tensor) -> Tensor:
        return (rows.reshape(-1, len(self._turn)) @ self._turn).view(rows.shape)


class Int8Conv(nn.Module):
    """For inputs that come from a ReLU, with one scale for them all."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        steps, self._scales = _steps(conv.weight.detach().clone())
        self._shape = conv.stride, conv.padding, conv.dilation, conv.groups
        self._packed = torch.ops.onednn.qconv_prepack(
            steps.to(torch.int8), self._scales, 1.0, 0, *self._shape
        )
        self._zeros, self._bias = torch.zeros(len(steps), dtype=torch.long), conv.bias

    def forward(self, inputs: Tensor) -> Tensor:
        """From float32 (n, in, h, w), none below zero, to float32 (n, out, a, b)."""
        step = float(inputs.amax()) / 255 + 1e-12
        levels = torch.add(_HALF, inputs, alpha=1 / step).to(torch.uint8)
        return torch.ops.onednn.qconv2d_pointwise(
            levels, step, 0, self._packed, self._scales, self._zeros, self._bias, *self._shape,
            1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip


def _steps(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Rounds float32 (out, ...) to whole steps, in place. Also gives their sizes (out,)."""
    rows = weight.view(len(weight), -1)
    scales = rows.amax(1).maximum(-rows.amin(1)).clamp(min=1e-12) / _WEIGHT_STEPS
    return rows.div_(scales[:, None]).round_().view(weight.shape), scales


def quantise(model: nn.Module, *modules: nn.Module) -> None:
    """Swap each linear layer inside these `modules` of a model."""
    for parent in [inner for module in modules for inner in module.modules()]:
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, Int8Linear(child))
    # While any weight is a view of the mapped file, the replaced ones stay in memory with it.
    for tensor in (*model.parameters(), *model.buffers()):
        tensor.data = tensor.data.clone()
