"""No tensor is on the wrong device. The GPU is pretended, so this says nothing of its kernels."""

import numpy as np
import pytest
import torch
from skimage import data
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from affordance import Grounder, Settings
from affordance.backbones.runtime import Runtime
from affordance.methods.head import Head
from affordance.presets import PRESETS

GPU, CPU = torch.device("cuda", 0), torch.device("cpu")
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}


def place(tensor):
    return getattr(tensor.untyped_storage(), "pretended", CPU)


def tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


class PretendedGpu(TorchFunctionMode):
    """All runs on the CPU, but each storage remembers its device, and CUDA's rules hold."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, func.__name__
        if func == Tensor.device.__get__ and place(args[0]) == GPU:
            return GPU
        if name in MAY_MIX or name == "_parse_to":
            return func(*args, **kwargs)
        if name in ("numpy", "__array__") and place(args[0]) == GPU:
            raise TypeError("A tensor on the GPU reached NumPy.")
        target = self.target(name, args, kwargs)
        given = tensors((args, kwargs))
        args, kwargs = tree_map(lambda x: CPU if self.named(x) else x, (args, kwargs))
        output = func(*args, **kwargs)
        if any(output is tensor and place(tensor) != target for tensor in given):
            output = output.clone()
        for tensor in tensors(output) if target == GPU else ():
            tensor.untyped_storage().pretended = GPU
        return output

    @staticmethod
    def named(value):
        if isinstance(value, torch.device | str):
            return {"cuda": GPU, "cpu": CPU}.get(str(value).partition(":")[0])

    def target(self, name, args, kwargs):
        """Where the output belongs."""
        given = tensors((args, kwargs))
        if named := [device for x in (*args, *kwargs.values()) if (device := self.named(x))]:
            return named[0]
        if name in ("cpu", "to", "type_as"):
            return CPU if name == "cpu" else place(given[-1])
        if name in ("__getitem__", "__setitem__") and place(args[0]) == GPU:
            return GPU  # its indices may be on the CPU
        places = {place(tensor) for tensor in given if tensor.ndim or place(tensor) == GPU}
        if len(places) > 1:
            raise RuntimeError(f"Tensors of two devices met in {name}.")
        return places.pop() if places else CPU


@pytest.mark.parametrize(
    "slip",
    [
        lambda there: there + torch.ones(2),
        lambda there: torch.cat([there[:1] * 2, there.cpu()]),
        lambda there: torch.ones(2)[there > 0],
        lambda there: torch.nn.Linear(2, 2).to(GPU)(there.cpu()),
        lambda there: torch.nn.Linear(2, 2)(there),
        lambda there: np.asarray(there.float()),
    ],
)
def test_the_pretended_gpu_refuses_what_cuda_does(slip):
    with PretendedGpu(), pytest.raises((RuntimeError, TypeError), match=r"two devices|NumPy"):
        slip(torch.ones(2, device=GPU))


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PRESETS if name != "affordanything"])
def test_each_tensor_is_on_its_device(tiny_preset, name):
    preset = tiny_preset(name)
    # CUDA's own precision, but for the parts table, which a CPU is slow to encode in it.
    runtime = Runtime(GPU, torch.float16 if preset.method == "paper" else torch.float32)
    with PretendedGpu():
        grounder = Grounder(preset, None, runtime)
        if preset != preset.untrained():
            head = Head.new(preset, grounder.backbones.widths, seed=0)
            grounder = Grounder(preset, head.requires_grad_(False).eval(), runtime)
        assert next(grounder.backbones.segmenter.model.parameters()).device == GPU
        glance = grounder.glance(data.coffee()[::4, ::4])
        scene = glance.complete()
        box, few = scene.box_at(75, 50), Settings(max_objects=1)
        results = [each.ground("fill the blue bowl", settings=few) for each in (glance, scene)]
        results.append(scene.ground("hold", [box]))
        # `box_at` asks for these only where no box is near.
        masks = grounder.backbones.segmenter.from_points(scene.features.segmenter, torch.ones(1, 2))
        assert {tensor.device for tensor in tensors([vars(scene.features), masks])} == {CPU}
        assert results[-1].objects
        assert all(np.isfinite(result.heatmap).all() for result in results)
