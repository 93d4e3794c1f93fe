"""AffordAnything and AffordAnything+: the plumbing on tiny models, the claims on real ones."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

from affordance import Grounder
from affordance.experiments.paper_rows import paper_rows
from affordance.methods.head import Head
from affordance.objects.resampling import resize
from affordance.training.paper import SIDE, PaperObjective, paper_sample

pytestmark = pytest.mark.slow

PHOTO = Image.fromarray(data.coffee()).resize((300, 200))


@pytest.fixture(scope="module")
def scene(tiny_preset):
    """With a head that has moved from its start."""
    preset = tiny_preset("affordanything+")
    preset = replace(preset, settings=replace(preset.settings, max_objects=4))
    head = Head.new(preset, Grounder(preset).backbones.widths, 0).requires_grad_(False).eval()
    for layer in head.fusion.branch, head.fusion.local, head.fusion.product:
        layer.weight.normal_(0, 0.05, generator=torch.Generator().manual_seed(0))
    return Grounder(preset, head).look(PHOTO)


def test_a_second_phrase_encodes_no_crop(scene, monkeypatch):
    first = scene.ground("hold")
    monkeypatch.delattr(type(scene.grounder.backbones.encoder), "images")
    assert not np.array_equal(scene.ground("cut").local_map, first.local_map)


def test_the_decoder_reads_the_photo_at_the_presets_size(scene):
    assert scene.features.dense.shape[1:] == (16, 16)


def test_training_fuses_as_a_query_does(scene):
    result, grounder = scene.ground("hold"), scene.grounder
    objective = PaperObjective(grounder.head.fusion, grounder.settings.temperature, "kld")
    (made,) = objective.branches([paper_sample(scene, "hold", torch.ones(8, 8))])
    assert float(made.alpha) == pytest.approx(result.alpha) != 0.5
    assert (made.fused - resize(torch.tensor(result.coarse_heatmap), SIDE)).abs().mean() < 0.02


def test_compared_rows_are_the_presets_answers(scene):
    rows, free = dict(paper_rows(scene, "hold")), Grounder(scene.grounder.preset.untrained())
    np.testing.assert_allclose(rows["AffordAnything+"], scene.ground("hold").coarse_heatmap)
    np.testing.assert_allclose(rows["AffordAnything"], free.ground(PHOTO, "hold").coarse_heatmap)
    assert not np.array_equal(rows["· AA, Eq. 7 as written"], rows["· AA, no logit scale"])


def test_the_shipped_head_answers_the_verb_and_can_find_nothing():
    scene = Grounder.load("affordanything+").look(data.stereo_motorcycle()[0])
    ride, steer = scene.ground("ride"), scene.ground("steer")
    assert ride.found and not scene.ground("drink").found
    assert ride.objects[0].mask[300, 370] and 0.3 < ride.alpha < 0.7
    weights = [np.array([p.weight for p in one.objects[0].patches]) for one in (ride, steer)]
    assert all(each.max() > 2 * each.min() for each in weights)
    assert np.abs(weights[0] - weights[1]).sum() > 0.1
