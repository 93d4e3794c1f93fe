"""Every stage of a `Result` in one figure, for a paper."""

from collections.abc import Sequence
from functools import partial
from string import ascii_lowercase

from affordance.drawing.colours import GIVEN, KIND_COLOURS, scale_top
from affordance.drawing.figure import COLUMNS, DPI, PANEL_INCHES, Panel, figure_bytes, title_of
from affordance.drawing.maps import OPACITY, heat_over
from affordance.drawing.outlines import add_lines, box_line
from affordance.output import pictures
from affordance.output.wording import counted, places
from affordance.result import DetectedObject, Result

_SIDE, _TAGS = round(PANEL_INCHES * DPI), 6 * DPI // 72


def stages_figure(
    result: Result,
    format: str = "png",
    item: DetectedObject | None = None,
    opacity: float = OPACITY,
    top: float | None = None,
    changes: Sequence[str] = (),
) -> bytes:
    """With the patches of `item`, or of the best object. `top` ends the heatmap's scale.

    `changes` are the user's corrections and settings, as far as the result cannot name them.
    """
    photo, branch_top = pictures.photo(result, _SIDE), pictures.branch_top(result)
    top = top or scale_top(result.coarse_heatmap)
    over = partial(heat_over, pictures.backdrop(result, _SIDE), opacity=opacity, top=branch_top)
    panels: list[Panel] = []
    if result.objects:
        panels += _object_panels(result, item or result.objects[0], branch_top)
        panels.append((f"Local map, 1 − α = {1 - result.alpha:.2f}", over(result.coarse_local)))
    heatmap = heat_over(photo, result.coarse_heatmap, opacity, top=top, best_guess=not result.found)
    add_lines(heatmap, (box_line(box, result.frame.size) for box in result.frame.limits), GIVEN)
    panels.append((f"Global map, α = {result.alpha:.2f}", over(result.coarse_global)))
    caption = "Heatmap" if result.found else "Heatmap: best guess"
    panels.append((caption, pictures.marked(result, heatmap)))
    if len(panels) % COLUMNS:
        searched = result.objects or result.provisional
        panels.insert(0, ("Photo" if searched else "Photo: no object detected", photo))
    panels = [(f"({ascii_lowercase[i]}) {name}", shown) for i, (name, shown) in enumerate(panels)]
    title = title_of(result.phrase, result.found, result.provisional)
    tops = {"Local and global maps": branch_top, "Heatmap": top}
    return figure_bytes(panels, tops, title, _note(result, changes), format)


def _note(result: Result, changes: Sequence[str]) -> str:
    notes = [places(len(result.regions))] if result.found else []
    if reading := result.reading:
        ignored = f"ignored: {', '.join(reading.ignored)}" if reading.ignored else ""
        notes = [str(reading), *notes, reading.unmet, ignored]
    notes.append(f"preset {result.preset}")
    if result.overruled:
        notes.append(f"reading overruled: {result.overruled}")
    if boxes := result.frame.limits:
        notes.append(f"{counted(len(boxes), 'box', 'boxes')} given (green)")
    if off := result.settings.without_objects:
        notes.append(f"{counted(len(off), 'object')} switched off")
    return "  ·  ".join(filter(None, [*notes, *changes]))


def _object_panels(result: Result, item: DetectedObject, top: float) -> list[Panel]:
    count, named = len(result.objects), min(len(pictures.standing(result)), pictures.MAX_NAMED)
    caption = f"{count} objects, best {named} named" if count > named else "Objects and scores"
    sets = pictures.patch_sets(result, item, _SIDE, _TAGS)
    fit = ": fit" if pictures.shows_fit(item) else ""
    bars = [(pictures.patch_name(p), p.weight, KIND_COLOURS[p.kind]) for p in item.patches]
    return [
        (caption, pictures.detections(result, _SIDE, _TAGS, item)),
        *(
            (pictures.PATCH_TITLES[kind] + (fit if kind != "part" else ""), picture)
            for kind, picture in sets.items()
        ),
        ("Patch weights, sorted", bars),
        ("Patch weights on the object", pictures.patch_weights(result, item, _SIDE, top)),
    ]
