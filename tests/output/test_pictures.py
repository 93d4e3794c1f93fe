import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from drawing.test_drawing import where
from made_results import made_crowd, made_refusal, made_result
from PIL import Image

from affordance.drawing.colours import GIVEN, nth_colour
from affordance.drawing.view import View
from affordance.geometry import Frame
from affordance.output import figure, pictures


@pytest.fixture(scope="module")
def result():
    return made_result()


@pytest.fixture
def panels(monkeypatch):
    """What the figure would show, by caption."""
    monkeypatch.setattr(figure, "figure_bytes", lambda panels, *_: {c[4:]: p for c, p in panels})
    return figure.stages_figure


def test_the_overlay_is_brightest_at_the_peak(result):
    unmarked = replace(result, provisional=True)
    picture = np.asarray(pictures.overlay(unmarked, result.preview).convert("L"))
    x, y = result.peak
    assert picture.shape == (600, 800)
    assert picture[y, x] >= picture.max() - 1 > picture[5, 790] + 50


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize("side", [400, 1600])
def test_the_overlay_rings_each_regions_point(count, side):
    result = made_crowd(answering=count)
    picture = pictures.overlay(result, pictures.photo(result, side))
    points = np.array([region.point for region in result.regions]) * side / 800
    distances = np.linalg.norm(where(picture, "white", 1)[:, None] - points, axis=2)
    assert len(points) == count and distances.min(0).max() < side / 90
    assert distances.min(1).max() < side / 8, "nothing is drawn elsewhere"


def test_the_overlay_outlines_and_names_a_region(result, monkeypatch):
    named = []
    monkeypatch.setattr(pictures, "add_points", lambda *given: named.extend(given[3]))
    line, (region,) = where(pictures.overlay(result, result.preview), "white", 30), result.regions
    assert np.allclose([*line.min(0), *line.max(0)], region.box, atol=3)
    assert named == [("knife: blade", region.box)]


def test_a_grid_shows_fits_beside_part_patches_and_weights_without(result, monkeypatch):
    tagged, item = [], result.objects[0]
    monkeypatch.setattr(pictures, "add_tags", lambda _, tags, size: tagged.append(tags[0][0]))
    for patches in item.patches, item.patches[:-2]:
        pictures.patch_sets(result, replace(item, patches=patches), 200)
    assert tagged[::2] == ["0.75", f"{item.patches[1].weight:.1%}"]


def test_the_figure_shows_the_users_boxes(panels):
    given = made_result(frame=Frame((800, 600), ((100, 150, 600, 450),)))
    line = where(panels(given)["Heatmap"], GIVEN) * 800 / 880
    assert np.allclose([*line.min(0), *line.max(0)], given.frame.limits[0], atol=3)


def test_each_region_is_tinted_in_its_own_colour():
    result = made_crowd(answering=3)
    picture = pictures.regions(result, 800)
    corners = [(region.box[0] + 4, region.box[3] - 4) for region in result.regions]
    assert len({picture.getpixel(point) for point in (*corners, (5, 5))}) == 4


def test_the_figures_note_says_what_was_ignored_and_unmet(result, monkeypatch):
    monkeypatch.setattr(figure, "figure_bytes", lambda panels, top, title, note, format: note)
    assert figure.stages_figure(result).startswith("cut → knife: blade  ·  1 place  ·")
    note = figure.stages_figure(made_refusal())
    assert "(green, left)  ·  no green bowl; " in note and "ignored: quickly, <b>" in note


def test_each_object_is_boxed_in_its_own_colour(result):
    picture = pictures.detections(result, side=800)
    for item in result.objects:
        drawn = where(picture, nth_colour(item.id))
        assert drawn[:, 1].max() == pytest.approx(item.box[3], abs=1)


@pytest.mark.parametrize("kind", ["even", "border"])
def test_a_click_on_a_patchs_tag_finds_that_patch(result, kind, monkeypatch):
    item, tagged = result.objects[0], []
    item = replace(item, patches=tuple(p for p in item.patches if p.kind in (kind, "part")))
    monkeypatch.setattr(pictures, "add_tags", lambda _, tags, size: tagged.extend(tags))
    pictures.patch_sets(result, item, 640)
    assert len(tagged) == len(item.patches) - 2
    for text, x, y, _ in tagged:
        assert f"{pictures.patch_at(item, kind, x / 640, y / 480).score:.2f}" == text
    assert pictures.patch_at(item, kind, 0, 0) is None


def test_a_part_inside_another_shows_and_can_be_clicked(result):
    item = result.objects[0]
    whole, blade = replace(item.patches[0], kind="part"), item.patches[-2]
    item = replace(item, patches=(blade, whole))
    picture = pictures.patch_sets(result, item, 640)["part"]
    assert picture.getpixel((120, 240)) != picture.getpixel((520, 240))
    assert [pictures.patch_at(item, "part", x, 0.5) for x in (0.2, 0.8)] == [blade, whole]
    assert where(picture, nth_colour(0))[:, 1].max() < 100, "its name hides nothing"


def test_weights_are_painted_as_computed(result):
    picture = np.asarray(pictures.patch_weights(result, result.objects[0], 640).convert("L"))
    assert picture[240, 120] > picture[240, 520] + 100


def test_only_a_patchs_own_pixels_keep_their_colour(result):
    red = replace(result, preview=Image.new("RGB", (800, 600), "red"))
    patch = red.objects[0].patches[-2]
    view = View.around(patch.segment, 640)
    kept = where(pictures.patch_pixels(red, patch, 640), "red") / view.size
    corners = [*view.to_photo(*kept.min(0)), *view.to_photo(*kept.max(0))]
    assert np.allclose(corners, patch.segment.box, atol=3)


def test_each_branch_shows_its_own_map(result, panels):
    shown, on_the_square = panels(result, opacity=1.0), (715, 561)
    assert np.ptp(shown["Global map, α = 0.40"].getpixel(on_the_square)) == 0
    assert np.ptp(shown["Local map, 1 − α = 0.60"].getpixel(on_the_square)) > 5


def test_of_many_objects_only_the_best_are_named(result, panels, monkeypatch):
    tagged = []
    monkeypatch.setattr(pictures, "add_tags", lambda _, tags, size: tagged.extend(tags))
    many = tuple(replace(result.objects[1], id=n, name=f"no. {n}") for n in range(30))
    assert "30 objects, best 8 named" in panels(replace(result, objects=many))
    assert [tag[0] for tag in tagged if "no." in tag[0]] == [f"no. {n} 0.30" for n in range(8)]
    tagged.clear()
    pictures.detections(replace(result, objects=many), 400, chosen=many[25])
    assert [tag[0] for tag in tagged] == [f"no. {n} 0.30" for n in (25, *range(7))]


def test_without_objects_the_figure_is_one_row(result, panels):
    empty = replace(result, objects=(), alpha=1.0, reading=None, found=False)
    captions = ["Photo: no object detected", "Global map, α = 1.00", "Heatmap: best guess"]
    assert list(panels(empty)) == captions


@pytest.mark.slow
@pytest.mark.filterwarnings("error")  # matplotlib warns of a layout that collapses
@pytest.mark.parametrize("size", [(1, 1), (7, 3), (9000, 40), (40, 9000), (8000, 6000)])
def test_the_figure_has_a_pages_size_whatever_the_photos(size):
    png = Image.open(io.BytesIO(figure.stages_figure(made_result(size))))
    assert png.info["dpi"] == pytest.approx((400, 400), abs=0.1)
    assert 4 < png.width / 400 <= 7 and 1 < png.height / 400 <= 9  # inches


@pytest.mark.slow
def test_a_phrase_stays_text_in_an_svg(result):
    bare = replace(result.objects[0], patches=())
    result = replace(result, phrase="--><script>x</script> $\\frac{$", objects=(bare,))
    svg = ElementTree.fromstring(figure.stages_figure(result, "svg"))
    assert svg.tag.endswith("svg") and not svg.findall(".//{*}script")


def test_a_notebook_shows_a_best_guess_as_one(result):
    sure, guess = (replace(result, found=found)._repr_png_() for found in (True, False))
    assert Image.open(io.BytesIO(sure)).format == "PNG"
    assert sure != guess
