"""A user's detector, segmenter and encoder, and the code of docs/own-models.md."""

import re
from pathlib import Path

import numpy as np
import pytest
from drawn import BLIND, BOXES, SIZE, detections, discs, finding, photo
from supervision import Detections

from affordance import Grounder, InputError
from affordance.backbones.loading import OwnModels
from affordance.presets import PRESETS, SHIPPED_HEADS

PHOTO = photo("red", "green", "blue")


@pytest.fixture(scope="module")
def preset(tiny_preset):
    return tiny_preset("training-free")


def test_the_how_to_runs(tiny_folder, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs" / "own-models.md").read_text("utf-8")
    plain, named = re.findall(r"(?s)```python\n(.*?)```", page)
    monkeypatch.setitem(SHIPPED_HEADS, "default", tiny_folder)
    monkeypatch.chdir(tmp_path)
    PHOTO.save("bench.png")
    exec(plain, names := {})
    result = names["result"]
    assert result.preset == "default, detector=find_things" and len(result.objects) == 3
    assert len(capsys.readouterr().out.splitlines()) == len(result.regions) > 0
    exec(named, names)
    assert [one.name for one in names["result"].objects] == ["pipette", "beaker"]


@pytest.mark.parametrize(
    "name", ["training-free", "paper-siglip", pytest.param("paper", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(
    "found",
    [BOXES, np.array(BOXES), detections("cup", "cup", "cup")],
    ids=["list", "array", "Detections"],
)
def test_a_detectors_boxes_are_the_objects(tiny_preset, name, found):
    result = finding(tiny_preset(name).untrained(), found).ground(PHOTO, "hold")
    centres = sorted((one.box[0] + one.box[2]) / 2 for one in result.objects)
    assert all(box[0] < x < box[2] for x, box in zip(centres, BOXES, strict=True))


@pytest.mark.parametrize("name", ["training-free", "paper-siglip"])
@pytest.mark.parametrize(
    "nothing", [None, [], Detections.empty()], ids=["None", "list", "Detections"]
)
def test_a_detector_that_finds_nothing_leaves_no_objects(tiny_preset, name, nothing):
    result = finding(tiny_preset(name).untrained(), nothing).ground(PHOTO, "hold the red mug")
    assert not result.objects and not result.found and result.alpha == 1


def test_the_detector_runs_once_on_the_photo_and_cannot_spoil_it(tiny_folder):
    seen = []

    def scribbler(picture):
        seen.append(picture.copy())
        picture.paste("black", (0, 0, *SIZE))
        return BOXES

    scene = Grounder.load(tiny_folder, detector=scribbler).look(PHOTO)
    assert scene.ground("hold").objects and scene.ground("cut").objects
    assert [one.tobytes() for one in seen] == [scene.features.photo.tobytes()] == [PHOTO.tobytes()]


@pytest.mark.parametrize("given", [False, True], ids=["detector", "boxes"])
def test_the_names_scores_and_masks_of_detections_are_used(preset, given):
    found = detections("Chair", "kitchen_knife", "chair", scores=[0.25, 0.9, 1])
    scene = finding(preset, None if given else found).look(PHOTO)
    best, second, *_ = scene.ground("the chair", found if given else None).objects
    assert (best.name, best.score, second.score) == ("chair", 1, 0.5)
    assert (best.mask & found.mask[2]).sum() > 0.9 * (best.mask | found.mask[2]).sum()
    assert (
        str(scene.ground("cut", found if given else None).reading) == "cut → kitchen knife: blade"
    )


@pytest.mark.parametrize(
    ("names", "phrase", "meant"),
    [
        (("pen", "drawer"), "open the drawer", [1]),
        (("car", "suitcase"), "carry the suitcase", [1]),
        (("laptop", "cup"), "the cup next to the laptop", [1]),
        (("hammer", "mug"), "pick up anything except the hammer", [1]),
        (("mug", "flux capacitor"), "hold the flux capacitor", [1]),
        (("mug", "gizmo", "gizmo"), "hold the gizmos", [1, 2]),
    ],
)
def test_a_detections_name_counts_only_as_what_is_asked_for(preset, names, phrase, meant):
    assert discs(finding(preset, detections(*names)).ground(PHOTO, phrase)) == meant


def test_a_segmenter_draws_the_objects(preset):
    def left_halves(picture, boxes):
        masks = np.zeros((len(boxes), picture.height, picture.width), bool)
        for mask, (x0, y0, x1, y1) in zip(masks, boxes.round().astype(int), strict=True):
            mask[y0:y1, x0 : (x0 + x1) // 2] = True
        return masks

    grounder = Grounder(preset, own=OwnModels(segmenter=left_halves))
    [found] = grounder.ground(PHOTO, "the bowl", [BOXES[1]]).objects
    assert found.box == pytest.approx((100, 30, 140, 110), abs=2)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"detector": "yolo.pt"}, "or a function"),
        ({"detector": lambda _: [(0.1, 0.1, 0.5, 0.5)]}, "fractions"),
        ({"detector": lambda _: "nothing"}, "Give boxes"),
        ({"segmenter": lambda *_: []}, "0 masks"),
        ({"segmenter": lambda *_: np.ones((1, 8, 8))}, "shape"),
        ({"encoder": BLIND}, "training-free"),
    ],
)
def test_a_model_that_breaks_its_protocol_is_explained(tiny_folder, own, message):
    with pytest.raises(InputError, match=message):
        Grounder.load(tiny_folder, **own).ground(PHOTO, "hold")


def test_an_encoder_stands_in_for_ours(preset, monkeypatch):
    monkeypatch.setitem(PRESETS, "training-free", preset)
    scene = Grounder.load("training-free", encoder=BLIND).look(PHOTO)
    assert scene.features.embedding.tolist() == [0.5] * 4
    result = scene.ground("hold")
    assert result.preset == "training-free, encoder=Blind" and np.isfinite(result.heatmap).all()
