"""The trainable fusion module of AffordAnything+ (Eq. 9 to 11)."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize


class DecoderLayer(nn.Module):
    """Cross-attention from the text to the image's tokens, then an MLP.

    With one query, the projections of K and V can be moved off the tokens and onto that query and
    its pooled result. The outcome is the same, and training is far cheaper.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.before_attention, self.before_mlp = nn.LayerNorm(width), nn.LayerNorm(width)
        self.q, self.k, self.v, self.out = (nn.Linear(width, width, bias=False) for _ in range(4))
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, text: Tensor, tokens: Tensor, projection: Tensor) -> Tensor:
        """`text` is (..., w); the image feature is `tokens` (..., n, c) by `projection` (w, c)."""
        queries = self.q(self.before_attention(text)).unflatten(-1, (self.heads, -1))
        keys, values = (m.weight.unflatten(0, (self.heads, -1)) for m in (self.k, self.v))
        probes = torch.einsum("...he,hew->...hw", queries, keys) @ projection
        attention = (probes @ tokens.mT / math.sqrt(queries.shape[-1])).softmax(-1)
        pooled = torch.einsum("...hw,hew->...he", attention @ tokens @ projection.T, values)
        text = text + self.out(pooled.flatten(-2))
        return text + self.mlp(self.before_mlp(text))


class PaperFusion(nn.Module):
    """`text` is (d,) and `patches` (k, d), by the encoder; `dense` is DINOv2's (c, g, g).

    `dense` and `text` may have a batch's dimension in front.
    """

    def __init__(
        self,
        text_width: int,
        dense_width: int,
        width: int = 512,
        layers: int = 2,
        heads: int = 8,
        product: bool = False,
    ) -> None:
        super().__init__()
        self.image_in = nn.Linear(dense_width, width, bias=False)
        self.text_in = nn.Sequential(nn.Linear(text_width, width), nn.LayerNorm(width))
        self.layers = nn.ModuleList(DecoderLayer(width, heads) for _ in range(layers))
        self.branch = nn.Linear(dense_width + text_width, 1)
        self.local = nn.Linear(2 * text_width, 1)
        self.product = nn.Linear(text_width, 1, bias=False) if product else None
        for parameter in nn.ModuleList(
            filter(None, (self.branch, self.local, self.product))
        ).parameters():
            nn.init.zeros_(parameter)  # alpha starts at 0.5, and the weights at those of Eq. 7

    def alpha(self, dense: Tensor, text: Tensor) -> Tensor:
        """(): Eq. 9."""
        return self.branch(torch.cat([dense.float().mean((-2, -1)), text], -1)).sigmoid()[..., 0]

    def patch_scores(self, patches: Tensor, text: Tensor) -> Tensor:
        """(k,): the cosine plus the bias of Eq. 10, which Eq. 11 takes the softmax of.

        The text adds the same to every patch's bias, so only the product lets that follow the verb.
        """
        bias = self.local(torch.cat([patches, text.expand_as(patches)], 1))
        if self.product:
            bias = bias + self.product(patches * normalize(text, dim=0) * math.sqrt(len(text)))
        return patches @ text + bias[:, 0]

    def global_logits(self, dense: Tensor, text: Tensor) -> Tensor:
        """(..., g, g): Eq. 8 before the sigmoid, with the text refined by cross-attention."""
        tokens, query = dense.float().flatten(-2).mT, self.text_in(text)
        for layer in self.layers:
            query = layer(query, tokens, self.image_in.weight)
        logits = tokens @ (query @ self.image_in.weight)[..., None] / math.sqrt(query.shape[-1])
        return logits[..., 0].unflatten(-1, dense.shape[-2:])
