"""CLIP through open_clip: the paper's encoder, with the same methods as `Siglip`."""

from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from affordance.backbones.runtime import Runtime
from affordance.errors import InputError


class Clip:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        import open_clip  # seconds to import, and only the paper's presets need it

        self.runtime = runtime
        # The folder's config selects QuickGELU, which OpenAI's weights need, and the transform.
        model, self._transform = open_clip.create_model_from_pretrained(f"local-dir:{folder}")
        self.model = model.requires_grad_(False).eval().to(runtime.device, runtime.dtype)
        self.width: int = self.model.visual.output_dim
        self._tokenizer = open_clip.get_tokenizer(f"local-dir:{folder}")

    def texts(self, texts: Sequence[str]) -> Tensor:
        """float32 (n, d), unit rows."""
        room = self._tokenizer.context_length - 2  # open_clip would cut longer text silently
        if any(len(self._tokenizer.encode(text)) > room for text in texts):
            raise InputError(f"The phrase is over the {room} tokens that can be read: shorten it.")
        model, ids = self.model, self._tokenizer(list(texts)).to(self.runtime.device)
        # As `encode_text`, without the padding, which the causal mask hides from the end token.
        ends = ids.argmax(1)
        used = slice(int(ends.max()) + 1)
        states = model.token_embedding(ids[:, used]) + model.positional_embedding[used]
        states = model.ln_final(model.transformer(states, attn_mask=model.attn_mask[used, used]))
        pooled = states[range(len(ids)), ends] @ model.text_projection
        return normalize(pooled.float(), dim=-1).cpu()

    def images(self, images: Sequence[Image.Image]) -> tuple[Tensor, Tensor]:
        """Unit embeddings of each image, float32 (n, d), and of its tokens, (n, d, g, g).

        CLIP's transform keeps only the central square. The tokens must cover the whole image, so
        theirs is stretched to a square first.
        """
        pooled, tokens = self._encode(images)
        if any(image.width != image.height for image in images):
            size = self.model.visual.image_size
            tokens = self._encode([im.resize(size, Image.Resampling.BICUBIC) for im in images])[1]
        return pooled, tokens

    def _encode(self, images: Sequence[Image.Image]) -> tuple[Tensor, Tensor]:
        visual, runtime = self.model.visual, self.runtime
        pixels = torch.stack([self._transform(im) for im in images]).to(
            runtime.device, runtime.dtype
        )
        output = visual.forward_intermediates(pixels, indices=1, normalize_intermediates=True)
        tokens = torch.einsum("nchw,cd->ndhw", output["image_intermediates"][0], visual.proj)
        pooled = normalize(output["image_features"].float(), dim=-1)
        return pooled.cpu(), normalize(tokens.float(), dim=1).cpu()
