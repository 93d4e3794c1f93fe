"""SAM 2.1: masks from boxes and points, at any input size."""

from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from transformers import Sam2Model

from affordance.backbones.int8 import quantise
from affordance.backbones.runtime import Runtime

Embedding = tuple[Tensor, ...]
"""float16 (1, c, s, s) for s = a 4th, an 8th and a 16th of the input's side."""

_BATCH = 16


class Sam:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self.runtime = runtime
        self.model = runtime.pretrained(Sam2Model, folder)
        if runtime.int8:
            quantise(self.model, self.model.vision_encoder.backbone)
        self.width: int = self.model.hidden_dim
        # Half precision would round a prompt's place by several pixels.
        self.model.prompt_encoder.float()
        self.model.shared_image_embedding.float()

    def embed(self, image: Image.Image, side: int) -> Embedding:
        *fine, coarse = self.model.get_image_features(
            self.runtime.pixels([image], side), return_dict=True
        ).fpn_hidden_states
        levels = zip((*fine, coarse + self.model.no_memory_embedding), (4, 8, 16), strict=True)
        return tuple(
            level.permute(1, 2, 0).unflatten(2, (side // stride, side // stride)).half().cpu()
            for level, stride in levels
        )

    def from_boxes(
        self, embedding: Embedding, boxes: Tensor, nested: bool = False
    ) -> tuple[Tensor, Tensor]:
        """For corners (n, 4) in [0, 1]: mask logits (n, side/4, side/4) and their quality (n,).

        With `nested`, each box has three rows in place of one.
        """
        encoder = self.model.prompt_encoder
        corners = boxes[None].to(self.runtime.device) * encoder.input_image_size
        return self._decode(embedding, encoder(None, None, corners, None)[0], nested)

    def from_points(self, embedding: Embedding, points: Tensor) -> tuple[Tensor, Tensor]:
        """For (x, y) (n, 2) in [0, 1]: three nested masks a point, as `from_boxes` gives them."""
        encoder = self.model.prompt_encoder
        places = points[None, :, None].to(self.runtime.device) * encoder.input_image_size
        labels = torch.ones_like(places[..., 0], dtype=torch.int)
        return self._decode(embedding, encoder(places, labels, None, None)[0], True)

    def _decode(self, embedding: Embedding, prompts: Tensor, nested: bool) -> tuple[Tensor, Tensor]:
        """Call the decoder directly, since `Sam2Model.forward` fixes the input at 1,024 px."""
        device, dtype = self.runtime.device, self.runtime.dtype
        *fine, coarse = (level.to(device, dtype) for level in embedding)
        steps = (torch.arange(coarse.shape[-1], device=device) + 0.5) / coarse.shape[-1]
        places = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)
        positions = self.model.shared_image_embedding(places).permute(2, 0, 1)[None].to(dtype)
        no_mask = self.model.prompt_encoder.no_mask_embed.weight.view(1, -1, 1, 1).to(dtype)
        outputs = [
            self.model.mask_decoder(
                image_embeddings=coarse,
                image_positional_embeddings=positions,
                sparse_prompt_embeddings=batch.to(dtype),
                dense_prompt_embeddings=no_mask,
                multimask_output=nested,
                high_resolution_features=fine,
            )
            for batch in prompts.split(_BATCH, dim=1)
        ]
        logits, quality = (torch.cat([out[i][0] for out in outputs]).float().cpu() for i in (0, 1))
        return logits.flatten(0, 1), quality.flatten()
