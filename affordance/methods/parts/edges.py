"""Gives a soft map crisp edges: SAM is asked for the thing in each of its hot spots."""

import torch
from torch import Tensor

from affordance.backbones.loading import Backbones
from affordance.backbones.sam import Embedding
from affordance.methods.base import Cached
from affordance.objects.close_ups import cut_out
from affordance.objects.features import Features
from affordance.objects.resampling import bounds, crop, islands, resize

_MOST = 4
_OWN_PASS_BELOW, _OWN_SIDE = 0.4, 224
"""A window that is a smaller share of the photo is enlarged to this side, and encoded anew."""


def snap(
    backbones: Backbones, features: Features, window: Tensor, heat: Tensor, cached: Cached
) -> Tensor:
    """From float32 (h, w) over the window, peaking at 1, to a bool mask of the same.

    A spot stays as it is where SAM sees something else there.
    """
    sam, mask = backbones.segmenter, heat > 0.5
    spots, embedding = islands(mask, _MOST), features.segmenter
    boxes = torch.stack([bounds(spot) for spot in spots])
    if (window[2:] - window[:2]).max() < _OWN_PASS_BELOW:
        embedding = cached(_enlarged, backbones, features, tuple(window.tolist()))
        logits = sam.from_boxes(embedding, boxes)[0]
    else:
        boxes = window[:2].repeat(2) + boxes * (window[2:] - window[:2]).repeat(2)
        logits = crop(sam.from_boxes(embedding, boxes)[0], window, max(heat.shape))
    for spot, drawn in zip(spots, resize(logits, heat.shape) > 0, strict=True):
        if (spot & drawn).sum() > backbones.preset.constants.least_snap * (spot | drawn).sum():
            mask = mask & ~spot | drawn
    return mask


def _enlarged(backbones: Backbones, features: Features, window: tuple[float, ...]) -> Embedding:
    picture = cut_out(features.photo, torch.tensor(window), _OWN_SIDE)
    return backbones.segmenter.embed(picture, _OWN_SIDE)
