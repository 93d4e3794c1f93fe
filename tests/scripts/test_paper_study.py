from pathlib import Path

from paper_study import one_shot

from affordance.datasets import Pair


def test_one_shot_keeps_one_pair_of_each_object_and_action():
    kinds = [("cup", "hold"), ("cup", "pour"), ("knife", "hold")]
    pairs = [
        Pair(photo=Path(f"{n}.jpg"), mask=Path(f"{n}.png"), where="", object=noun, affordance=verb)
        for n, (noun, verb) in enumerate(kinds * 5)
    ]
    assert sorted((pair.object, pair.affordance) for pair in one_shot(pairs)) == kinds
    assert one_shot(pairs) == one_shot(pairs)
