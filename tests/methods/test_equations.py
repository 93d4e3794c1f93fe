"""The paper's equations against values worked out independently, and the patches' geometry."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from affordance import Settings
from affordance.geometry import Frame, Segment
from affordance.methods import fusion
from affordance.methods.grids import grid_patches
from affordance.methods.paper.head import DecoderLayer, PaperFusion
from affordance.methods.paper.method import patch_crop, similarity_map
from affordance.methods.paper.text import ActionText
from affordance.methods.parts.captions import divide
from affordance.objects.close_ups import is_background
from affordance.objects.resampling import crop, paste
from affordance.presets import PRESETS, PaperForm
from affordance.result import DetectedObject, Patch

PAPER = replace(PRESETS["paper-siglip"].settings, detection_threshold=0)
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def segment(rows):
    mask = np.array(rows, bool)
    return Segment.of(Frame(mask.shape[::-1]), mask)


def detected(id, score, *patches):
    scored = tuple(Patch("even", "", value, 0, segment([mask])) for mask, value in patches)
    whole = segment([np.any([mask for mask, _ in patches], axis=0)])
    return DetectedObject(id, "", score, 1, whole, scored)


TWO = [
    detected(0, 0.8, ([1, 1, 0, 0], math.log(3)), ([0, 1, 1, 0], 0.0)),
    detected(1, 0.4, ([0, 0, 1, 1], 0.0), ([0, 0, 0, 1], 0.0)),
]


@pytest.mark.parametrize(
    ("chosen", "rescale", "expected"),
    [
        (Settings(), False, [3 / 4, 1, 1 / 2, 1]),
        (Settings(temperature=0.5), False, [9 / 10, 1, 1 / 2, 1]),
        (Settings(), True, [3 / 4, 1, 1 / 4, 1 / 2]),
        (Settings(detection_threshold=0.5), False, [3 / 4, 1, 1 / 4, 0]),
        (Settings(max_objects=1), False, [3 / 4, 1, 1 / 4, 0]),
        (Settings(without_objects=(0,)), False, [0, 0, 0, 1]),  # a shared pixel is off too
    ],
)
def test_equations_6_and_7(chosen, rescale, expected):
    chosen, scores, masks = chosen.over(PAPER), [0.8, 0.4], [one.segment for one in TWO]
    ranking = fusion.Ranking(Frame((4, 1)), scores, scores, masks, np.zeros((1, 4)), 0, 0.8)
    kept = [replace(TWO[n], scale=0.5**n if rescale else 1) for n in fusion.select(ranking, chosen)]
    fused = fusion.fuse(ranking, kept, chosen, rescale)
    np.testing.assert_allclose(fused.local_map, [expected], atol=1e-6)


def test_equation_3_masks_the_crop():
    view = patch_crop(Image.new("RGB", (4, 2), "red"), segment([[0, 0, 1, 0], [0, 0, 1, 1]]))
    assert [view.getpixel(xy) for xy in ((20, 20), (200, 20), (200, 200))] == [
        (255, 0, 0),
        (0, 0, 0),
        (255, 0, 0),
    ]


def test_equation_8():
    tokens = torch.tensor([[[1.0, 0]], [[0, 1]], [[0, 0]], [[0, 0]]])
    text = torch.tensor([0.6, -0.8, 0, 0])
    values = similarity_map(tokens, text, PaperForm())
    assert values[0].tolist() == pytest.approx([0.574443, 0.401312], abs=1e-6)
    values = similarity_map(tokens, text, PaperForm(other_actions=("eat",), logit_scale=5))
    assert values[0].tolist() == pytest.approx([0.952574, 0.017986], abs=1e-6)


def test_the_text_loses_what_other_actions_share():
    known = {"cut {0}": [1.0, 0], "to cut {0}": [0.6, 0.8], "to eat": [0, 1.0], "to sip": [1.0, 0]}
    encoder = SimpleNamespace(texts=lambda texts: torch.tensor([known[text] for text in texts]))
    assert ActionText(encoder, PaperForm())("cut {0}").tolist() == [1, 0]
    centred = ActionText(encoder, PaperForm("to {}", ("eat", "sip")))
    assert centred("cut {0}").tolist() == pytest.approx([0.1, 0.3])


@torch.no_grad()
@pytest.mark.parametrize(("product", "gaps"), [(False, [1, 1]), (True, [1 + 2**0.5, 1 - 2**0.5])])
def test_only_the_product_lets_the_learnt_bias_follow_the_verb(product, gaps):
    head, patches = PaperFusion(2, 1, width=8, product=product), torch.eye(2)
    texts = torch.tensor([[0.25, 0], [0, 0.25]])
    torch.testing.assert_close(head.patch_scores(patches, texts[0]), texts[0])
    head.local.weight[:] = torch.tensor([1, 0, 3, -5])
    if product:
        head.product.weight[:] = 1
    biases = [head.patch_scores(patches, text) - text for text in texts]
    assert [float(first - second) for first, second in biases] == pytest.approx(gaps, abs=1e-6)


@torch.no_grad()
def test_a_batch_is_decoded_as_its_samples_are():
    torch.manual_seed(0)
    head, dense, text = PaperFusion(4, 6, width=16), torch.randn(3, 6, 2, 5), torch.randn(3, 4)
    each = torch.stack([*map(head.global_logits, dense, text)])
    torch.testing.assert_close(head.global_logits(dense, text), each)


@torch.no_grad()
def test_equations_9_and_10():
    head = PaperFusion(text_width=2, dense_width=1, width=8)
    dense, text = torch.tensor([[[1.0, 3.0]]]), torch.tensor([0.6, 0.8])
    assert head.alpha(dense, text) == 0.5
    head.branch.weight[:] = torch.tensor([0.5, 1, -2])
    head.branch.bias[:] = math.log(3)
    head.local.weight[:] = torch.tensor([1, -1, 0, 10])
    assert float(head.alpha(dense, text)) == pytest.approx(0.75)
    assert head.patch_scores(torch.eye(2), text).tolist() == pytest.approx([9.6, 7.8])


@torch.no_grad()
def test_the_decoder_is_plain_cross_attention():
    torch.manual_seed(0)
    layer, text = DecoderLayer(8, 2), torch.randn(8)
    tokens, projection = torch.randn(5, 3), torch.randn(8, 3)
    reference = torch.nn.MultiheadAttention(8, 2, bias=False)
    reference.in_proj_weight[:] = torch.cat([layer.q.weight, layer.k.weight, layer.v.weight])
    reference.out_proj.weight[:] = layer.out.weight
    image = tokens @ projection.T
    attended = text + reference(layer.before_attention(text)[None], image, image)[0][0]
    expected = attended + layer.mlp(layer.before_mlp(attended))
    torch.testing.assert_close(layer(text, tokens, projection), expected)


def test_the_grids_lie_over_the_box():
    mask = np.zeros((50, 80), bool)
    mask[10:40, 20:80] = True
    pieces = grid_patches(segment(mask), 3, 0.2)
    assert [p.segment.area for p in pieces if p.kind == "even"] == [200] * 9
    border = [p.segment.area for p in pieces if p.kind == "border"]
    assert border == [72, 216, 72, 216, 648, 216, 72, 216, 72]


@seeded
@given(
    arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=20)).filter(np.any),
    st.integers(1, 6),
    st.floats(0.01, 0.49),
)
def test_each_kind_of_patch_partitions_the_mask(mask, grid, ratio):
    pieces = grid_patches(segment(mask), grid, ratio)
    assert all(piece.segment.area for piece in pieces)
    for kind, most in ("object", 1), ("even", grid * grid), ("border", 9):
        cells = [piece.segment.full() for piece in pieces if piece.kind == kind]
        assert len(cells) <= most
        np.testing.assert_array_equal(np.sum(cells, axis=0), mask)


@seeded
@given(st.integers(1, 1500), st.integers(1, 1500), st.floats(0, 0.999), st.floats(0, 0.999))
def test_a_canvas_pixel_covers_the_photo_pixels_that_map_to_it(width, height, u, v):
    frame, x, y = Frame((width, height)), int(u * width), int(v * height)
    coarse = np.zeros(frame.shape, bool)
    coarse[frame.cell(x, y)] = True
    one = Segment.of(frame, coarse)
    rows, columns = one.full().nonzero()
    assert one.full()[y, x] and one.full()[frame.pixel(*frame.cell(x, y))[::-1]]
    assert one.box == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)


def test_a_window_is_pasted_where_it_was_cropped():
    maps, window = torch.arange(64.0).view(1, 8, 8), torch.tensor([0.25, 0.5, 0.75, 1])
    expected = torch.zeros_like(maps)
    expected[:, 4:, 2:6] = maps[:, 4:, 2:6]
    torch.testing.assert_close(paste(crop(maps, window, 4), window, (8, 8)), expected)


def test_parts_are_drawn_towards_their_usual_sizes():
    divided = divide(torch.zeros(2, 3), torch.tensor([16 / 17, 1 / 17]), torch.ones(3))
    torch.testing.assert_close(divided[:, 0], torch.tensor([8 / 9, 1 / 9]), atol=1e-4, rtol=0)


def test_a_mask_of_all_but_the_object_is_told_from_an_object_that_fills_its_box():
    inside, thing = torch.ones(96, 96, dtype=bool), torch.zeros(96, 96, dtype=bool)
    thing[20:80, 30:70] = True
    assert is_background(~thing, inside)
    assert not is_background(thing, inside) and not is_background(inside, inside)
