"""The shipped head on the real backbones, on scikit-image's photos."""

import subprocess
import sys

import numpy as np
import pytest
from skimage import data

from affordance import Grounder, InputError, Settings
from affordance.backbones.runtime import CPU
from affordance.backbones.siglip import Siglip
from affordance.downloads import locate_backbone

pytestmark = pytest.mark.slow

SPOON, CUP_HANDLE = (315, 55, 435, 335), (180, 215, 275, 320)
SADDLE, HANDLEBARS, TANK = (110, 140, 350, 260), (385, 60, 560, 190), (310, 150, 490, 260)


def inside(point, box):
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


@pytest.fixture(scope="module", params=["default", "training-free"])
def grounder(request):
    return Grounder.load(request.param)


@pytest.fixture(scope="module")
def coffee(grounder):
    return grounder.look(data.coffee())


@pytest.fixture(scope="module")
def motorcycle(grounder):
    return grounder.look(data.stereo_motorcycle()[0])


@pytest.mark.parametrize(
    ("phrase", "part", "box"),
    [
        ("Where do I sit?", "seat", SADDLE),
        ("steering", "handlebars", HANDLEBARS),
        ("refuel", "fuel tank", TANK),
    ],
)
def test_the_peak_is_on_the_part(motorcycle, phrase, part, box):
    result = motorcycle.ground(phrase)
    assert result.found and result.reading.part == part and inside(result.peak, box)
    assert result.mask.mean() < 0.1


def test_a_named_object_narrows_the_answer(coffee):
    result = coffee.ground("hold the spoon")
    assert result.found and inside(result.peak, SPOON)
    assert all("spoon" in region.object for region in result.regions)
    x0, y0, x1, y1 = CUP_HANDLE
    assert not result.mask[y0:y1, x0:x1].any()
    assert (result.heatmap[y0:y1, x0:x1] > 0.2).mean() < 0.01  # in float32 a speck is warm


def test_nothing_beside_a_coffee_cup_cuts(coffee):
    result = coffee.ground("cut")
    assert not result.found and result.objects and np.ptp(result.heatmap) > 0


def test_nothing_is_found_in_a_blank_photo(real):
    blank = real.look(np.full((240, 320, 3), 255, np.uint8))
    assert not blank.ground("hold").found and not blank.ground("open", [(20, 20, 200, 200)]).found


def test_an_overruled_reading_moves_the_answer(motorcycle):
    result = motorcycle.ground("steer", reading="Motorcycle : Seat")
    assert str(result.reading) == "steer → motorcycle: seat" and inside(result.peak, SADDLE)


def test_a_long_phrase_is_read_to_its_end_or_refused(real):
    read = real.method.search.reader.encoder.texts
    assert not np.allclose(*read(["刀" * 190 + " cut", "刀" * 190 + " sit"]), atol=1e-4)
    with pytest.raises(InputError, match="shorten"):
        real.glance(data.coffee()).ground(("한" * 30 + " ") * 6)  # three tokens a syllable


def test_importing_loads_no_model_and_leaves_torch_alone():
    program = """
import torch
state = lambda: (torch.is_grad_enabled(), torch.get_num_threads(), torch.get_default_dtype(),
                 torch.get_rng_state().tolist())
before = state()
from affordance import Grounder
from affordance.backbones.loading import load
assert state() == before and load.cache_info().currsize == 0
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_guess_has_no_mask(coffee):
    result = coffee.ground("pedal")
    assert not result.mask.any() and result.heatmap[result.peak[::-1]] == result.heatmap.max() > 0


def test_an_object_that_is_switched_off_is_cold(motorcycle):
    first = motorcycle.ground("sit on")
    result = motorcycle.ground("sit on", settings=Settings(without_objects=[first.objects[0].id]))
    assert first.heatmap[first.objects[0].mask].max() > 0.8
    # A part's fringe can lie outside SAM's mask, which is what is switched off.
    assert (result.heatmap[first.mask & first.objects[0].mask] > 0.05).mean() < 0.02
    assert result.heatmap[first.peak[::-1]] < 0.05
    assert result.confidence < first.confidence


def test_the_peak_lies_on_the_object_that_the_reading_names(coffee):
    result = coffee.ground("hold")
    assert result.objects[0].mask[result.peak[::-1]]
    assert result.regions[0].object == result.objects[0].name


def test_another_language_is_not_found_and_says_why(coffee):
    result = coffee.ground("¿dónde sujeto la taza para beber?")
    assert not result.found and "English" in result.reading.unmet


def test_instances_outnumber_the_close_ups(real):
    result = real.ground(np.stack([data.coins()] * 3, -1), "pick up the coins")
    assert len(result.regions) > real.preset.constants.close_ups
    assert all(region.mask.mean() < 0.04 for region in result.regions)  # one coin each


def test_the_reduced_precision_keeps_a_photos_embedding(real, coffee):
    plain = Siglip(locate_backbone(real.preset.encoder), CPU).images([coffee.preview])[0][0]
    assert plain @ coffee.features.embedding > 0.99


def test_a_taught_phrase_that_sounds_like_a_name_is_an_action(real):
    assert real.method.search.read("cursor control", None).parse.action == "cursor control"
