"""Which boxes become one, and which are worth a close-up."""

from types import SimpleNamespace

import pytest
import torch

from affordance.constants import Constants
from affordance.methods.parts.shortlist import Shortlist
from affordance.objects.features import Proposals
from affordance.objects.proposals import voted
from affordance.objects.resampling import cell_boxes

LEFT, NEARLY_LEFT = [0.1, 0.1, 0.3, 0.3], [0.11, 0.1, 0.31, 0.3]
RIGHT, BELOW, IN_LEFT = [0.6, 0.1, 0.8, 0.3], [0.1, 0.6, 0.3, 0.8], [0.15, 0.15, 0.2, 0.2]


def proposals(boxes, logits):
    zeros = torch.zeros(len(boxes), 1)
    return Proposals(
        torch.tensor(boxes), zeros, torch.tensor(logits)[:, None], zeros, zeros[:, 0] > 0
    )


def shortlist(named):
    """A mug, another, a bowl and a piece of the first mug."""
    found = proposals([LEFT, RIGHT, BELOW, IN_LEFT], [0.0] * 4)
    evidence = SimpleNamespace(proposals=found, chances=torch.eye(2)[[0, 0, 1, 0]])
    logits = torch.tensor([0.8, 0.35, 0.3, 0.25]).logit()
    return Shortlist(evidence, SimpleNamespace(named=named), Constants(), [0, 1, 2, 3], logits)


@pytest.mark.parametrize("logits", [(0.1, 0.0, 0.0), (0.0, 0.1, 0.0)])
def test_near_boxes_become_one_whichever_scores_best(logits):
    boxes = voted(proposals([LEFT, NEARLY_LEFT, RIGHT], logits), 0.7).boxes
    assert boxes[0].equal(boxes[1]) and boxes[2].tolist() == pytest.approx(RIGHT)
    assert float(boxes[0, 0]) == pytest.approx(0.105, abs=0.0015)


def test_a_box_without_area_spoils_no_other():
    boxes = [LEFT, [0.5, 0.5, 0.5, 0.6]]
    torch.testing.assert_close(voted(proposals(boxes, (0.0, 0.0)), 0.7).boxes, torch.tensor(boxes))


def test_a_piece_of_a_far_likelier_box_is_left_out():
    assert shortlist(False).likely() == [0, 1, 2]


def test_a_sure_close_up_leaves_no_rival():
    assert not shortlist(False).is_rival(1, {0: 0.9}) and shortlist(False).is_rival(1, {0: 0.2})


@pytest.mark.parametrize(("named", "instances"), [(False, [1]), (True, [1, 2])])
def test_instances_are_alike_and_apart(named, instances):
    assert [n for n in (1, 2, 3) if shortlist(named).is_instance(n, {0: 0.9})] == instances


def test_a_box_around_several_instances_hides_none():
    mugs = shortlist(True)
    mugs.boxes[2] = torch.tensor([0.0, 0, 1, 1])
    assert mugs.is_instance(1, {2: 0.8, 0: 0.9})


def test_cells_are_in_the_order_of_tokens():
    assert cell_boxes(2, 4)[[1, 4]].tolist() == [[0.25, 0, 0.5, 0.5], [0, 0.5, 0.25, 1]]
