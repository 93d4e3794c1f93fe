"""SigLIP 2: text, whole images and single tokens in one space."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import linear, normalize
from transformers import PreTrainedTokenizerFast, SiglipTextModel, SiglipVisionModel

from affordance.backbones.int8 import quantise
from affordance.backbones.runtime import CPU, Runtime, reading
from affordance.errors import InputError

_COLOUR = ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))


class Siglip:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self.runtime, self._folder = runtime, folder
        # Beside 8 bits' rounding, GELU is the same as its tanh form, which is four times as slow.
        options = {"hidden_act": "gelu"} if runtime.int8 else {}
        self.model = runtime.pretrained(SiglipVisionModel, folder, **options)
        if runtime.int8:
            quantise(self.model, self.model.encoder, self.model.head.mlp)
        self.width: int = self.model.config.hidden_size
        self._tokenizing = Lock()  # a fast tokenizer keeps its padding as shared state
        if runtime.device.type != "cpu":  # ZeroGPU forgets what a query has loaded
            _ = self._text_tower

    @cached_property
    def _text_tower(self) -> tuple[Any, Any]:
        """Three quarters of the weights, and only needed for text that has no shipped vector."""
        # In float32 the weights stay a mapped file, most of whose word embeddings are never read.
        runtime = CPU if self.runtime.device.type == "cpu" else self.runtime
        with reading(self._folder):
            tokenizer = PreTrainedTokenizerFast.from_pretrained(self._folder)
            return tokenizer, runtime.pretrained(SiglipTextModel, self._folder)

    def texts(self, texts: Sequence[str]) -> Tensor:
        """float32 (n, d), unit rows. The model was trained on lower case padded to 64 tokens."""
        with self._tokenizing:
            (tokenizer, model), lower = self._text_tower, [text.lower() for text in texts]
            length = model.config.max_position_embeddings
            ids = tokenizer(lower, padding="max_length", max_length=length).input_ids
        if max(map(len, ids)) > length:
            raise InputError(
                f"The phrase is over the {length} tokens that can be read: shorten it."
            )
        pooled = model(torch.tensor(ids, device=self.runtime.device)).pooler_output
        return normalize(pooled.float(), dim=-1).cpu()

    def images(self, images: Sequence[Image.Image]) -> tuple[Tensor, Tensor]:
        """Unit embeddings of each image, float32 (n, d), and of its tokens, (n, d, g, g)."""
        output = self.model(self.runtime.pixels(images, self.model.config.image_size, _COLOUR))
        pooled = normalize(output.pooler_output.float(), dim=-1)
        return pooled.cpu(), self._token_embeddings(output.last_hidden_state)

    def _token_embeddings(self, states: Tensor) -> Tensor:
        """From (n, g², d) to (n, d, g, g): what the pooling head makes of each token alone."""
        head, values = self.model.head, slice(2 * self.width, None)
        weight, bias = head.attention.in_proj_weight[values], head.attention.in_proj_bias[values]
        tokens = head.attention.out_proj(linear(states, weight, bias))
        tokens = normalize((tokens + head.mlp(head.layernorm(tokens))).float(), dim=-1)
        return tokens.mT.unflatten(2, (math.isqrt(states.shape[1]), -1)).cpu()
