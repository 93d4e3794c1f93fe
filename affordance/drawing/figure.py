"""Figures that stand alone: captioned panels under a title, with the scale's legend."""

import io
import math
import textwrap
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from affordance.drawing.colours import FAINT, LEGEND, scale_top
from affordance.drawing.maps import heat_over
from affordance.drawing.points import add_points
from affordance.drawing.text import font, percent, shorten
from affordance.geometry import Map

Bars = Sequence[tuple[str, float, str]]
"""Each bar's name, its share in [0, 1] and its colour."""
Panel = tuple[str, Image.Image | Bars]
"""A caption, and what it stands over."""

PANEL_INCHES, DPI, COLUMNS = 2.2, 400, 3
"""Three panels span a 7-inch page."""
_POINTS, _SMALL, _LINE_INCHES = 7, 6, 0.125
_STYLE = {
    "text.parse_math": False,  # phrases and names are users' text
    "font.size": _POINTS,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "",
}
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_STYLING = threading.Lock()  # a style is the whole process's


def figure_bytes(
    panels: Sequence[Panel],
    tops: Mapping[str, float],
    title: str,
    note: str = "",
    format: str = "png",
) -> bytes:
    """A "png", "pdf" or "svg" file, with a legend from 0 to each of `tops`, under its name.

    Pictures share one size.
    """
    return _saved(lambda: _laid_out(panels, tops, title, note), format)


def grid_bytes(
    headings: Sequence[str], rows: Sequence[Sequence[tuple[str, Image.Image]]], format: str
) -> bytes:
    """A page-wide grid of (caption, picture). A row's pictures share their proportions."""
    return _saved(lambda: _grid(headings, rows), format)


def heatmap_png(
    photo: Image.Image,
    heat: Map,
    phrase: str,
    found: bool,
    provisional: bool,
    points: Sequence[tuple[int, int]] = (),
    photo_size: tuple[int, int] | None = None,
) -> bytes:
    """One captioned overlay, as a notebook shows it. `photo_size` is that of the `points`."""
    picture = heat_over(photo, heat, best_guess=not found)
    add_points(picture, points, photo_size or photo.size)
    title = title_of(phrase, found, provisional)
    return figure_bytes([("", picture)], {"": scale_top(heat)}, title)


def title_of(phrase: str, found: bool, provisional: bool) -> str:
    guess = "" if found else " (best guess: nothing here seems to afford this)"
    return f"“{phrase}”{' (provisional)' if provisional else guess}"


def _saved(build: Callable[[], Figure], format: str) -> bytes:
    with _STYLING, style.context(["default", _STYLE]):
        build().savefig(file := io.BytesIO(), format=format, metadata=_UNDATED.get(format))
    return file.getvalue()


def _grid(headings: Sequence[str], rows: Sequence[Sequence[tuple[str, Image.Image]]]) -> Figure:
    gap, pitch = 0.05, max(1.0, min(1.5, 7 / len(headings)))  # in inches, as all lengths here
    side, top = pitch - gap, 1.5 * _LINE_INCHES
    titles = [_wrapped(heading, side, _POINTS) for heading in headings]
    top += _LINE_INCHES * max(title.count("\n") for title in titles)
    captions = [[_wrapped(caption, side, _SMALL) for caption, _ in row] for row in rows]
    heights = [side * row[0][1].height / max(row[0][1].size) for row in rows]
    below = [gap + _LINE_INCHES * (1 + max(text.count("\n") for text in row)) for row in captions]
    across, down = pitch * len(headings) + gap, top + sum(heights) + sum(below)
    figure, y = Figure((across, down), 300), down - top
    write = partial(figure.text, ha="center")
    for column, title in enumerate(titles):
        write((gap + column * pitch + side / 2) / across, (y + gap) / down, title, va="bottom")
    for row, texts, height, space in zip(rows, captions, heights, below, strict=True):
        y -= height
        for column, ((_, picture), text) in enumerate(zip(row, texts, strict=True)):
            x = gap + column * pitch
            axes = figure.add_axes((x / across, y / down, side / across, height / down))
            axes.imshow(picture, interpolation="none")
            axes.set_axis_off()
            write((x + side / 2) / across, (y - gap / 2) / down, text, va="top", size=_SMALL)
        y -= space
    return figure


def _laid_out(panels: Sequence[Panel], tops: Mapping[str, float], title: str, note: str) -> Figure:
    size = next(shown.size for _, shown in panels if isinstance(shown, Image.Image))
    side, dpi = (PANEL_INCHES, DPI) if len(panels) > 1 else (2 * PANEL_INCHES, 144)
    # The photo's proportions, as far as they leave room for a caption or a chart.
    width, height = side * max(size[0] / max(size), 0.75), side * max(size[1] / max(size), 0.4)
    columns, rows = min(len(panels), COLUMNS), math.ceil(len(panels) / COLUMNS)
    across = columns * (width + 0.1)
    title, note = _wrapped(title, across, _POINTS + 2), _wrapped(note, across, _POINTS)
    lines = len(f"{title}\n{note}".splitlines())
    down = rows * (height + 0.22) + 0.16 * lines + 0.5
    figure = Figure((across, down), dpi, layout="constrained")
    figure.suptitle(title, x=0.12 / across, ha="left", size=_POINTS + 2)
    if note:
        figure.supxlabel(note, x=0.12 / across, ha="left", size=_POINTS, color=FAINT)
    # So fine that both the panels and the legends span whole cells.
    cells = len(tops)
    grid = figure.add_gridspec(rows + 1, columns * cells, height_ratios=[height] * rows + [0.07])
    for index, (caption, shown) in enumerate(panels):
        axes = figure.add_subplot(grid[index * cells : (index + 1) * cells], anchor="NW")
        axes.set_title(caption, loc="left", size=_POINTS, pad=3)
        axes.set_axis_off()
        if isinstance(shown, Image.Image):
            axes.imshow(shown, interpolation="none")
        elif shown:
            _bar_chart(axes, shown, width, int(height / _LINE_INCHES))
    for index, (name, top) in enumerate(tops.items()):
        axes = figure.add_subplot(grid[-1, index * columns : (index + 1) * columns])
        axes.imshow(LEGEND[None], aspect="auto", extent=(0, top, 0, 1))
        axes.set_yticks([])
        axes.set_title(name, loc="left", size=_POINTS, pad=3)
    return figure


def _bar_chart(panel: Axes, bars: Bars, inches: float, lines: int) -> None:
    """Largest first. Those that do not fit are summed in the last line."""
    bars = sorted(bars, key=lambda bar: -bar[1])
    if len(bars) > lines:
        rest = bars[lines - 1 :]
        bars[lines - 1 :] = [(f"{len(rest)} others", sum(bar[1] for bar in rest), "#cccccc")]
    names, shares, colours = zip(*bars, strict=True)
    names = tuple(shorten(name, font(10 * _SMALL), 10 * 72 * 1.05) for name in names)
    start = 1.1 / inches  # the names' room
    axes = panel.inset_axes((start, 0, 0.85 - start, 1), frame_on=False, xticks=[])
    drawn = axes.barh(range(len(bars)), shares, color=colours, tick_label=names)
    axes.bar_label(drawn, [percent(share) for share in shares], padding=2, size=_SMALL)
    axes.tick_params(length=0, pad=2, labelsize=_SMALL)
    axes.set_ylim(lines - 0.5, -0.5)


def _wrapped(text: str, inches: float, points: int) -> str:
    """Matplotlib's own wrapping measures "$…$" as mathtext, and leaves a long word whole."""
    letter = font(10 * points).getlength(text or " ") / 10 / max(1, len(text))
    return textwrap.fill(text, int(0.9 * 72 * inches / max(letter, 1)))
