"""Dense text-image similarity, plain and with four published changes to the last attention.

Each runs on CLIP ViT-B/32, as the paper has them, on the whole photo stretched to a square.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate, linear, normalize

from affordance.backbones.loading import load
from affordance.backbones.runtime import Runtime
from affordance.feature_cache import CachedBackbone
from affordance.methods.paper.text import ActionText
from affordance.objects.resampling import resize
from affordance.presets import CLIP, DINO, PRESETS

SIDE = 448
"""Twice CLIP's own, as GEM and ClearCLIP have it."""
_FORM = PRESETS["affordanything+"].form

Baseline = Callable[[Sequence[Any], list[Tensor], Tensor], Tensor]
"""From the encoder's layers and the states (n, d) before and after each, to final states.

The class token comes first. The last argument is DINOv2's (c, k, k).
"""


def _heads(layer: Any, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Queries, keys and values, each (heads, n, d / heads)."""
    attention = layer.attn
    rows = linear(layer.ln_1(state), attention.in_proj_weight, attention.in_proj_bias)
    q, k, v = rows.unflatten(1, (3, attention.num_heads, -1)).permute(1, 2, 0, 3)
    return q, k, v


def _merge(layer: Any, heads: Tensor) -> Tensor:
    return layer.attn.out_proj(heads.transpose(0, 1).flatten(1))


def _self_self(rows: Tensor, scale: Tensor | float | None = None) -> Tensor:
    return (rows @ rows.mT * (rows.shape[-1] ** -0.5 if scale is None else scale)).softmax(-1)


def plain(layers: Sequence[Any], states: list[Tensor], dense: Tensor) -> Tensor:
    return states[-1]


def sclip(layers: Sequence[Any], states: list[Tensor], dense: Tensor) -> Tensor:
    """Query-query plus key-key attention, in an otherwise unchanged last layer."""
    last = layers[-1]
    q, k, v = _heads(last, states[-2])
    state = states[-2] + _merge(last, (_self_self(q) + _self_self(k)) @ v)
    return state + last.mlp(last.ln_2(state))


def clearclip(layers: Sequence[Any], states: list[Tensor], dense: Tensor) -> Tensor:
    """Query-query attention, without the residual and the MLP."""
    q, _, v = _heads(layers[-1], states[-2])
    return _merge(layers[-1], _self_self(q) @ v)


def proxyclip(layers: Sequence[Any], states: list[Tensor], dense: Tensor) -> Tensor:
    """DINOv2's similarities as the attention: shifted (β = 1.2), scaled (γ = 3) and masked."""
    proxy = normalize(dense.float().flatten(1), dim=0)
    similar = proxy.T @ proxy
    logits = 3 * (similar - 1.2 * similar.mean())
    logits = logits.masked_fill((logits < 0).fill_diagonal_(False), -math.inf)
    _, _, with_class = _heads(layers[-1], states[-2])
    v = with_class[:, 1:]
    grid = v.mT.unflatten(2, (math.isqrt(v.shape[1]), -1))
    values = resize(grid, dense.shape[-1]).flatten(2).mT
    mixed = (logits.softmax(1).to(values) @ values).to(v)
    return _merge(layers[-1], torch.cat([with_class[:, :1], mixed], 1))


def gem(layers: Sequence[Any], states: list[Tensor], dense: Tensor) -> Tensor:
    """Beside the last six layers, a path without MLPs that sums iterated self-self attention."""
    pairs = list(zip(layers, states[:-1], strict=True))[-6:]
    total = pairs[0][1]
    for layer, state in pairs:
        q, k, v = _heads(layer, state)
        scale = layer.ln_1(state).norm(dim=-1).mean() * q.shape[-1] ** -0.5
        units = normalize(torch.stack([q, k, v]), dim=-1)
        units = normalize(_self_self(units, scale) @ units, dim=-1)
        total = total + _merge(layer, (_self_self(units, scale) @ v).mean(0))
    return total


BASELINES: dict[str, Baseline] = {
    "dense similarity": plain,
    "with SCLIP's attention": sclip,
    "with ClearCLIP's": clearclip,
    "with ProxyCLIP's": proxyclip,
    "with GEM's": gem,
}


class DenseBaselines:
    def __init__(self, runtime: Runtime) -> None:
        self._clip, self._dino = load(CLIP, runtime), CachedBackbone(load(DINO, runtime), DINO)
        self.text = cache(ActionText(self._clip, _FORM))
        """AffordAnything's text feature, which serves them better than the bare verb."""

    def states(self, photo: Image.Image) -> list[Tensor]:
        """(1 + g², d) before each layer and after the last, with the positions resampled."""
        visual = self._clip.model.visual
        colour = visual.preprocess_cfg["mean"], visual.preprocess_cfg["std"]
        square = photo.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
        cells = visual.conv1(self._clip.runtime.pixels([square], SIDE, colour))
        own = visual.positional_embedding[1:].T.unflatten(1, visual.grid_size)[None].float()
        cells += interpolate(own, cells.shape[2:], mode="bicubic", antialias=True).to(cells)
        first = visual.class_embedding + visual.positional_embedding[:1]
        states = [visual.ln_pre(torch.cat([first, cells[0].flatten(1).T]))]
        for layer in visual.transformer.resblocks:
            states.append(layer(states[-1][None])[0])
        return states

    def tokens(self, photo: Image.Image) -> dict[str, Tensor]:
        """Each baseline's float32 (g, g, d), unit along d."""
        visual, states = self._clip.model.visual, self.states(photo)
        dense = self._dino.features(photo, _FORM.dense_side)
        tokens = {}
        for name, baseline in BASELINES.items():
            final = baseline(visual.transformer.resblocks, states, dense)[1:]
            units = normalize((visual.ln_post(final) @ visual.proj).float(), dim=1)
            tokens[name] = units.unflatten(0, (math.isqrt(len(units)), -1)).cpu()
        return tokens
