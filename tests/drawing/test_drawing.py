import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pytest
from matplotlib import colormaps
from PIL import Image, ImageColor, ImageDraw

from affordance.drawing.colours import LABEL, SCALE, scale_top
from affordance.drawing.figure import figure_bytes, heatmap_png
from affordance.drawing.maps import heat_over
from affordance.drawing.outlines import contours
from affordance.drawing.points import add_points
from affordance.drawing.text import font, shorten
from affordance.geometry import Frame, Segment

GREY, RED = (Image.new("RGB", (800, 600), colour) for colour in ("grey", "red"))
SMALL = Image.new("RGB", (40, 16), "grey")
MATHTEXT = "$\\frac{$ <b>x</b> "


def flat(value):
    return np.full((6, 8), value, np.float32)


def drawn(panels, top, *words):
    return Image.open(io.BytesIO(figure_bytes(panels, {"": top}, *words))).convert("RGB")


def where(picture, colour, within=40):
    """(x, y) of the pixels of a colour."""
    near = np.abs(np.asarray(picture, int) - ImageColor.getrgb(colour)).max(-1) < within
    return np.argwhere(near)[:, ::-1]


def test_the_scale_is_inferno():
    assert np.array_equal(SCALE, colormaps["inferno"](np.arange(256), bytes=True)[:, :3])


def test_the_scale_grows_lighter_all_the_way():
    lightness = SCALE @ [0.2126, 0.7152, 0.0722]
    assert (np.diff(lightness[::4]) > 0).all()


@pytest.mark.parametrize("peak, top", [(0, 1), (1, 1), (0.3, 0.3), (0.301, 0.31), (0.0123, 0.013)])
def test_the_scale_ends_at_a_round_number(peak, top):
    assert scale_top(np.float32([0]), np.float32([0, peak])) == top


def test_the_overlay_and_its_legend_give_a_value_the_same_colour():
    painted = heat_over(SMALL, flat(0.48), 1.0, top=0.8).getpixel((5, 5))
    assert painted == tuple(SCALE[153])
    figure = drawn([("", SMALL)], 0.8, "")
    there, end = (where(figure, f"rgb{tuple(SCALE[n].tolist())}", 3)[:, 0] for n in (153, 204))
    assert (there.mean() / figure.width, end.mean() / figure.width) == pytest.approx(
        (0.6, 0.8), abs=0.03
    )


def test_no_opacity_leaves_the_photo_and_so_does_a_cold_map():
    assert heat_over(RED, flat(1), 0).tobytes() == RED.tobytes()
    assert heat_over(RED, flat(0.05), top=1).tobytes() == RED.tobytes()


def test_an_outline_follows_a_mask_that_is_one_pixel_thin():
    mask = np.zeros((100, 200), bool)
    mask[50, 20:120] = True
    (line,) = contours(Segment.of(Frame((200, 100)), mask))
    assert np.allclose([*line.min(0), *line.max(0)], [0.1, 0.5, 0.6, 0.51], atol=0.005)


def test_a_name_keeps_off_its_region():
    add_points(picture := GREY.copy(), [(400, 300)], GREY.size, [("mug", (300, 200, 500, 400))])
    rows = where(picture, "white", 1)[:, 1]
    assert (rows < 200).sum() > 500 and (abs(rows[rows >= 200] - 300) < 12).all()


def test_a_label_of_any_resolution_is_outlined_and_not_filled():
    label = np.zeros((60, 80), np.float32)
    label[10:30, 40:60] = 0.5
    line = where(heat_over(GREY, flat(0), label=label), LABEL)
    assert np.allclose([*line.min(0), *line.max(0)], [400, 100, 600, 300], atol=2)
    assert len(line) < 4 * 200 * 4


def test_a_lone_point_gets_a_hollow_ring_and_no_number():
    add_points(picture := GREY.copy(), [(100, 50)], (400, 300))
    ring = where(picture, "white")
    assert np.allclose(ring.mean(0), (201, 101), atol=1) and np.ptp(ring) < 130
    assert picture.getpixel((201, 101)) == GREY.getpixel((0, 0))


def test_numbers_stay_in_the_picture_and_hide_no_point_and_no_other(monkeypatch):
    boxes = []
    monkeypatch.setattr(ImageDraw.ImageDraw, "rounded_rectangle", lambda _, b, *s: boxes.append(b))
    points = [(799, 0), (0, 599), *((300 + 40 * (n % 6), 200 + 30 * (n // 6)) for n in range(18))]
    add_points(GREY.copy(), points, GREY.size)
    covered = np.zeros((600, 800), int)
    for x0, y0, x1, y1 in np.int32(boxes):
        assert min(x0, y0) >= 0 and x1 < 800 and y1 < 600
        covered[y0:y1, x0:x1] += 1
    assert len(boxes) == 20 and covered.max() == 1 and not any(covered[y, x] for x, y in points)


def test_a_notebooks_overlay_takes_points():
    plain, marked = (heatmap_png(GREY, flat(1), "cut", True, False, p) for p in ([], [(9, 9)]))
    assert plain != marked


def test_bars_are_sorted_in_proportion_and_the_last_sums_the_rest():
    bars = [(MATHTEXT * 9, 0.2, "blue"), ("a", 0.5, "lime"), *[("b", 0.01, "red")] * 30]
    figure = drawn([("", SMALL), ("", bars)], 1, "")
    blue, lime, rest = (where(figure, colour, 1) for colour in ("blue", "lime", "#cccccc"))
    assert lime[:, 1].max() < blue[:, 1].min()
    assert np.ptp(blue[:, 0]) / np.ptp(lime[:, 0]) == pytest.approx(0.4, abs=0.01)
    longest = np.bincount(rest[:, 1]).max()  # of 7 lines, the last stands for 26 bars
    assert longest / np.ptp(lime[:, 0]) == pytest.approx(0.26 / 0.5, abs=0.02)


@pytest.mark.parametrize("text", [MATHTEXT * 11, "w" * 200, "WM " * 66])
def test_long_text_stays_on_the_figure_or_is_visibly_cut(text):
    pixels = np.asarray(drawn([("", SMALL)], 1, text, text))
    assert (pixels[:, -2:] == 255).all() and len(pixels) > drawn([("", SMALL)], 1, "a", "a").height
    short = shorten(text, font(20), 300)
    assert font(20).getlength(short) <= 300 and short.endswith("…")


@pytest.mark.parametrize("format", ["png", "pdf", "svg"])
def test_a_figure_is_the_same_in_threads_and_under_any_style(format):
    def draw(number):
        return figure_bytes([(MATHTEXT, SMALL)], {"": 1}, f"cut {number}", "", format)

    alone = [draw(0), draw(1)]
    style = {"text.usetex": True, "figure.facecolor": "black", "savefig.dpi": 10}
    with matplotlib.rc_context(style), ThreadPoolExecutor(2) as pool:
        assert list(pool.map(draw, range(2))) == alone
        assert matplotlib.rcParams["text.usetex"]


def test_a_pdf_has_fonts_that_publishers_take():
    pdf = figure_bytes([("", SMALL)], {"": 1}, "cut", format="pdf")
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf


@pytest.mark.slow
def test_matplotlib_waits_for_a_figure_and_pyplot_stays_out():
    script = (
        "import sys, affordance.commands.ground; from affordance.drawing.text import font\n"
        "font(9); assert 'matplotlib' not in sys.modules\n"
        "from PIL import Image; from affordance.drawing.figure import figure_bytes\n"
        "figure_bytes([('', Image.new('RGB', (4, 4)))], {'': 1}, 'cut')\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
