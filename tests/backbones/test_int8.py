import pytest
import torch
from torch import nn

from affordance.backbones.int8 import Int8Conv, Int8Linear

pytestmark = pytest.mark.skipif(
    not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="used on x86 alone"
)


@torch.no_grad()
def test_each_token_is_near_float_whatever_the_others_hold():
    torch.manual_seed(0)
    linear, tokens = nn.Linear(256, 64), torch.randn(2, 5, 256)
    tokens[0, 0] *= 1000
    tokens[0, 1] = 0
    tokens[1, 0] += 5
    expected = linear(tokens)
    errors = (Int8Linear(linear)(tokens) - expected).norm(dim=-1) / expected.norm(dim=-1)
    assert errors.max() < 0.02


@torch.no_grad()
def test_the_largest_products_do_not_saturate():
    conv, maps = nn.Conv2d(256, 32, 1, bias=False), torch.ones(1, 256, 4, 4)
    conv.weight.fill_(1)
    torch.testing.assert_close(Int8Conv(conv)(maps), torch.full((1, 32, 4, 4), 256.0))


@pytest.mark.parametrize("shape", [(1, 1, 0), (3, 1, 1), (3, 2, 1)])
@torch.no_grad()
def test_a_convolution_is_near_float(shape):
    torch.manual_seed(0)
    conv, maps = nn.Conv2d(32, 16, *shape), torch.randn(1, 32, 9, 12).relu()
    expected = conv(maps)
    assert (Int8Conv(conv)(maps) - expected).norm() < 0.02 * expected.norm()
