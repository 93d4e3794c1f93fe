"""OWL-ViT: boxes that are found once, and can then be scored against any name."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import normalize, pad, silu
from torchvision.ops import box_convert
from transformers import AutoTokenizer, OwlViTForObjectDetection
from transformers.activations import QuickGELUActivation

from affordance.backbones.int8 import quantise
from affordance.backbones.runtime import Runtime

_COLOUR = ((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711))


class _QuickGelu(nn.Module):
    """x · sigmoid(1.702 x), in place: three new tensors a layer cost a tenth of the pass."""

    def forward(self, states: Tensor) -> Tensor:
        return silu(states.mul_(1.702), inplace=True).div_(1.702)


class Owl:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self.runtime = runtime
        self.model = runtime.pretrained(OwlViTForObjectDetection, folder)
        encoder = self.model.owlvit.vision_model.encoder
        for layer in encoder.layers:
            if isinstance(layer.mlp.activation_fn, QuickGELUActivation):
                layer.mlp.activation_fn = _QuickGelu()
        if runtime.int8:
            quantise(self.model, encoder)
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self._tokenizing = Lock()  # a fast tokenizer keeps its padding as shared state

    def boxes(self, image: Image.Image) -> tuple[Tensor, Tensor]:
        """Corners float32 (n, 4) in [0, 1], and embeddings float32 (n, d + 1) for `logits`."""
        model, side = self.model, self.model.config.vision_config.image_size
        square = image.resize((side, side), Image.Resampling.BICUBIC)
        grid = model.image_embedder(self.runtime.pixels([square], side, _COLOUR))[0]
        tokens, head = grid.flatten(1, 2), model.class_head
        corners = box_convert(model.box_predictor(tokens, grid)[0].float(), "cxcywh", "xyxy")
        rows = [normalize(head.dense0(tokens).float(), dim=-1), head.logit_shift(tokens).float()]
        scale = head.elu(head.logit_scale(tokens).float()) + 1
        return corners.clamp(0, 1).cpu(), (torch.cat(rows, -1) * scale)[0].cpu()

    def texts(self, texts: Sequence[str]) -> Tensor:
        """float32 (n, d), unit rows. It reads a name's first 14 tokens."""
        most = self.model.config.text_config.max_position_embeddings
        with self._tokenizing:
            batch = self._tokenizer(
                list(texts), padding=True, truncation=True, max_length=most, return_tensors="pt"
            )
        owl = self.model.owlvit
        pooled = owl.text_model(**batch.to(self.runtime.device)).pooler_output
        return normalize(owl.text_projection(pooled).float(), dim=-1).cpu()


def logits(embeddings: Tensor, texts: Tensor) -> Tensor:
    """(n, m): that each box of `Owl.boxes` holds each of `Owl.texts`."""
    return embeddings @ pad(texts, (0, 1), value=1).T
