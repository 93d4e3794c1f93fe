"""DINOv2: dense features that tell an object's parts apart."""

from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from transformers import Dinov2Model

from affordance.backbones.int8 import quantise
from affordance.backbones.runtime import Runtime

SIDE = 448


class Dino:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self.runtime = runtime
        self.model = runtime.pretrained(Dinov2Model, folder)
        if runtime.int8:
            quantise(self.model, self.model.encoder)
        self.width: int = self.model.config.hidden_size

    def features(self, image: Image.Image, side: int = SIDE) -> Tensor:
        """float32 (d, g, g): the mean of the last three layers, each normalised."""
        output = self.model(self.runtime.pixels([image], side), output_hidden_states=True)
        tokens = self.model.layernorm(torch.cat(output.hidden_states[-3:])).float().mean(0)
        grid = side // self.model.config.patch_size
        return tokens[1:].T.unflatten(1, (grid, grid)).cpu()
