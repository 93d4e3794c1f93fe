"""The loop, and what a part finder learns in it, on one drawn object with a label on each side."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from drawn import BOXES, SIZE, photo
from supervision import Detections

from affordance import Grounder
from affordance.backbones.loading import OwnModels
from affordance.training.loop import fit
from affordance.training.recipe import FINE_TUNING, Recipe
from affordance.training.samples import samples_of
from affordance.training.trainer import finder_objective, teach

LEFT, RIGHT = (slice(30, 110), slice(100, 130)), (slice(30, 110), slice(150, 180))
TEACHING = replace(FINE_TUNING["parts"], epochs=60, learning_rate=0.5)
"""A finder that has met one object is far surer of itself than a real one."""
PHOTO = photo("white", "blue")
PHOTO.paste("red", (100, 30, 130, 110))
PHOTO.paste("green", (150, 30, 180, 110))


def test_the_best_epoch_on_val_is_kept():
    """The weight walks from 0 towards 10 by about 1 an epoch, and val wants 3."""
    module = torch.nn.Linear(1, 1)
    torch.nn.init.zeros_(module.weight)

    class Walk:
        def loss(self, batch):
            return -module.weight.sum()

        def merit(self, val):
            return -abs(module.weight.item() - 3)

    assert fit(module, Walk(), [0], [0], Recipe(6, 1.0, 1)) == 3
    assert module.weight.item() == pytest.approx(3)
    assert fit(module, Walk(), [0], [], Recipe(6, 1.0, 1)) == 6
    assert module.weight.item() == pytest.approx(9) and not module.weight.requires_grad


def look(head):
    found = Detections(np.array(BOXES[1:2]), mask=np.asarray(PHOTO).min(2)[None] < 200)
    return Grounder(head.preset, head, own=OwnModels(lambda _: found)).look(PHOTO)


def samples(head, **places):
    scene, made = look(head), []
    for verb, where in places.items():
        label = torch.zeros(SIZE[::-1])
        label[where] = 1
        made += samples_of(scene, verb, label, "", "")
    return made


def leaning(head, verb):
    """Positive where the left side is the hotter."""
    heat = look(head).ground(verb).heatmap
    return heat[LEFT].mean() - heat[RIGHT].mean()


@pytest.fixture(scope="module")
def trained(tiny):
    head = copy.deepcopy(tiny.head)
    pairs = samples(head, hold=LEFT, stir=RIGHT)
    fit(head.fusion.finder, finder_objective(head, 0), pairs, [], Recipe(60, 2e-3, 2))
    return head


@pytest.mark.slow
def test_the_finder_learns_a_part_for_each_verb(trained):
    assert leaning(trained, "hold") > 0.3 and leaning(trained, "stir") < -0.3


@pytest.mark.slow
def test_teaching_moves_one_action_and_leaves_the_others(trained):
    head = copy.deepcopy(trained)
    teach(head, samples(head, hold=RIGHT), [], TEACHING)
    assert leaning(head, "hold") < -0.3
    for verb in "stir", "sit on", "hold the blade":
        assert (look(head).ground(verb).heatmap == look(trained).ground(verb).heatmap).all()


@pytest.mark.slow
def test_a_later_correction_overrules_an_earlier_one(trained):
    head = copy.deepcopy(trained)
    for where, sign in (RIGHT, -1), (LEFT, 1):
        teach(head, samples(head, hold=where), [], TEACHING)
        assert sign * leaning(head, "hold") > 0.3


@pytest.mark.slow
def test_where_pairs_disagree_on_the_part_the_majority_wins(trained):
    head = copy.deepcopy(trained)
    (right,), (left,) = samples(head, hold=RIGHT), samples(head, hold=LEFT)
    odd = left._replace(parts=[left.parts[0]._replace(names=("odd end",))])
    teach(head, [right, right, odd], [], TEACHING)
    assert leaning(head, "hold") < -0.3


@pytest.mark.slow
def test_a_phrase_that_meant_the_whole_object_is_taught_a_part(trained):
    head, need = copy.deepcopy(trained), "my hands are wet"
    assert look(head).ground(need).reading.part == "whole"
    teach(head, samples(head, **{need: RIGHT}), [], TEACHING)
    assert leaning(head, need) < -0.3
