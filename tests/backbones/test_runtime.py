"""GPUs are simulated here: only torch's answers about them are replaced."""

from pathlib import Path

import pytest
import torch

from affordance.backbones.dino import Dino
from affordance.backbones.runtime import CPU, Runtime, memory_guard, reading
from affordance.errors import InputError, ModelError

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"
MPS_FULL = "MPS backend out of memory (MPS allocated: 8.90 GiB, max allowed: 9.07 GiB)."


@pytest.fixture
def too_old(monkeypatch):
    """Two CUDA devices. Those whose number is put in this list run no kernel."""
    numbers, ones = [], torch.ones

    def run_kernel(*shape, device):
        if torch.device(device).type == "cuda" and (torch.device(device).index or 0) in numbers:
            raise RuntimeError(f"{NO_KERNEL}\nCompile with `TORCH_USE_CUDA_DSA`")
        return ones(*shape)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", run_kernel)
    return numbers


@pytest.mark.parametrize("device", [None, "cuda", "cuda:1", "cpu", "cpu:0"])
def test_a_device_that_works_is_taken(too_old, device):
    assert str(Runtime.choose(device).device) == (device or "cuda")


@pytest.mark.parametrize("device", ["cuda:7", "cuda:2", "cuda:01", "cuda:", "cpu:3", "mps"])
def test_a_device_that_is_not_here_is_refused(too_old, device):
    with pytest.raises(InputError, match=r"use cuda:0 or cuda:1 or cpu\."):
        Runtime.choose(device)


def test_a_gpu_that_torch_cannot_run_is_passed_over_or_refused(too_old):
    too_old.append(0)
    with pytest.warns(UserWarning, match=NO_KERNEL):
        assert Runtime.choose() == Runtime.choose("cpu")
    with pytest.raises(ModelError, match=NO_KERNEL):
        Runtime.choose("cuda")
    assert Runtime.choose("cuda:1").device.index == 1


@pytest.mark.parametrize("loading", [False, True])
@pytest.mark.parametrize(
    ("kind", "error"),
    [
        ("mps", RuntimeError(MPS_FULL)),
        ("cuda", RuntimeError("CUDA error: out of memory")),
        ("cuda", torch.OutOfMemoryError()),
    ],
)
def test_a_full_gpu_is_explained_and_emptied(monkeypatch, loading, kind, error):
    guard, emptied = reading("a model") if loading else memory_guard(), []
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: kind == "mps")
    monkeypatch.setattr(f"torch.{kind}.empty_cache", lambda: emptied.append(kind))
    with pytest.raises(ModelError, match="ran out of memory"), guard:
        raise error
    assert emptied == [kind]


def test_another_error_is_not_taken_for_a_full_gpu():
    with pytest.raises(RuntimeError, match="size"), memory_guard():
        torch.ones(2) @ torch.ones(3)


def test_loading_in_half_precision_leaves_other_threads_in_float32(tiny_preset, monkeypatch):
    defaults = []
    monkeypatch.setattr(torch, "set_default_dtype", defaults.append)
    dino = Dino(Path(tiny_preset("default").close_up.id), Runtime(CPU.device, torch.bfloat16))
    assert dino.model.dtype == torch.bfloat16 and set(defaults) <= {torch.float32}
