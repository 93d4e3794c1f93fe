"""A run's figures as tables of text, which the terminal and the gallery both show."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from affordance.evaluation.comparison import Change, Comparison
from affordance.evaluation.metrics import Scores, bootstrap_interval, mean
from affordance.evaluation.runs import MAPS, Record, Run
from affordance.output.wording import counted

_METRICS = ("KLD", "SIM", "NSS", "IoU", "hit")
_FULL_SIZE = "full-size hit"
_CHANGES_SHOWN = 10


class TextTable(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
            for name, *cells in lines
        )


def headline(run: Run) -> Run:
    """What the detailed tables cover: the unseen pairs, unless there are none."""
    unseen = run.only(seen=False)
    return unseen if unseen.records else run.only(seen=True)


def overview(run: Run) -> list[TextTable]:
    """The headline's tables, and last one of the seen pairs."""
    first = headline(run)
    if run.from_files:
        return [overall(run)]
    tables = [overall(first), stages(first), misses(first)]
    if len(first.records) < len(run.records):
        tables.append(overall(run.only(seen=True)))
    return tables


def note(run: Run) -> str:
    seen = [record.seen for record in run.records]
    whose = "the method" if run.from_files else "the head"
    return seen_note(seen.count(False), seen.count(None), seen.count(True), whose)


def comparison_note(comparison: Comparison) -> str:
    shared, unknown, seen = comparison.shared, comparison.unknown, comparison.seen
    return seen_note(shared - unknown, unknown, seen.shared if seen else 0, "one of the heads")


def seen_note(unseen: int, unknown: int, seen: int, head: str = "the head") -> str:
    """From the counts of pairs. Empty if all are known to be unseen."""
    notes = []
    if seen and not unseen + unknown:
        notes.append(
            f"There are no unseen pairs: {head} was trained on every one of these photos."
            " The figures show what it remembers, not how it does on new photos."
        )
    elif seen:
        notes.append(f"Seen pairs, on photos that {head} was trained on, are counted apart.")
    if unknown:
        notes.append(
            f"For {unknown} of {unseen + unknown + seen} pairs it is unknown whether {head} was"
            " trained on the photo. They count as unseen, and may flatter it."
        )
    return " ".join(notes)


def overall(run: Run) -> TextTable:
    rows, seen = [], {record.seen for record in run.records}
    maps = {"fused": "predicted", "centre": MAPS["centre"]} if run.from_files else MAPS
    for field, name in maps.items():
        scores = [getattr(record, field) for record in run.records]
        low, high = bootstrap_interval([100 * each.iou for each in scores])
        full_size = _peak_hit(run.records) if field == "fused" else ""
        rows.append([name, *_cells(mean(scores)), full_size, f"{low:.1f} to {high:.1f}"])
    which = "seen " if seen == {True} else "unseen " if seen == {False} else ""
    title = counted(len(run.records), f"{which}pair")
    return TextTable([title, *_METRICS, _FULL_SIZE, "IoU, 95% interval"], rows)


def breakdowns(run: Run) -> dict[str, TextTable]:
    """By verb, and by kind where the pairs have one."""
    tables = {"verb": _grouped(run, "affordance", "verb")}
    if any(record.kind for record in run.records):
        tables["kind"] = _grouped(run, "kind", "kind")
    return tables


def stages(run: Run) -> TextTable:
    """Of a run that is not `from_files`."""
    records: Sequence[Any] = run.records
    shares = {
        "one object's mask covers half the label": [each.coverage >= 0.5 for each in records],
        "no object detected": [not each.objects for each in records],
        "found, of labelled pairs": [each.found for each in records],
        "not found, of absent pairs": [not each.found for each in run.absent],
        "each verb hotter on its own part, of verb pairs": list(run.contrasts),
    }
    rows = [
        ["mean alpha", f"{sum(each.alpha for each in records) / len(records):.2f}", ""],
        ["most objects in one answer", str(max(each.objects for each in records)), ""],
        *([name, *_share(sum(flags), len(flags))] for name, flags in shares.items() if flags),
    ]
    return TextTable([f"stages{_of_seen(run)}", "", ""], rows)


def misses(run: Run) -> TextTable:
    counts = run.cause_counts()
    total = sum(counts.values())
    rows = [[cause, str(count), f"{count / max(1, total):.0%}"] for cause, count in counts.items()]
    return TextTable([counted(total, "miss", "misses") + _of_seen(run), "pairs", "share"], rows)


def changes(comparison: Comparison, against: str) -> str:
    parts = [comparison_note(comparison)]
    if shared := comparison.shared:
        parts.append(
            f"Against {against}, on {counted(shared, 'shared pair')}: {_gain(comparison)}."
        )
        parts += _moved("better", comparison.better), _moved("worse", comparison.worse)
    if seen := comparison.seen:
        parts.append(f"Against {against}, on {counted(seen.shared, 'seen pair')}: {_gain(seen)}.")
    return "\n\n".join(filter(None, parts))


def _gain(comparison: Comparison) -> str:
    gain, low, high = (100 * each for each in (comparison.gain, *comparison.interval))
    return f"IoU {gain:+.1f} (95% interval {low:+.1f} to {high:+.1f})"


def _moved(name: str, moved: Sequence[Change]) -> str:
    rows = [
        [
            f"{change.after.image}: {change.after.affordance}",
            *(f"{100 * record.fused.iou:.1f}" for record in (change.before, change.after)),
        ]
        for change in moved[:_CHANGES_SHOWN]
    ]
    title = f"{len(moved)} {name}" + (f", the first {len(rows)}" * (len(rows) < len(moved)))
    return str(TextTable([title, "IoU before", "after"], rows)) if rows else title


def _grouped(run: Run, field: str, title: str) -> TextTable:
    groups = defaultdict(list)
    for record in run.records:
        groups[getattr(record, field) or "(none)"].append(record)
    rows = [
        [
            name,
            str(len(records)),
            *_cells(mean(record.fused for record in records)),
            _peak_hit(records),
            *_cells(mean(record.centre for record in records))[-2:],
        ]
        for name, records in sorted(groups.items(), key=lambda item: (-len(item[1]), item[0]))
    ]
    header = [title + _of_seen(run), "pairs", *_METRICS, _FULL_SIZE, "centre IoU", "centre hit"]
    return TextTable(header, rows)


def _of_seen(run: Run) -> str:
    return " (seen pairs)" if all(record.seen for record in run.records) else ""


def _peak_hit(records: Sequence[Record]) -> str:
    hits = [record.peak_hit for record in records]
    return "unknown" if None in hits else f"{hits.count(True) / len(hits):.1%}"


def _cells(scores: Scores) -> list[str]:
    kld, sim, nss, iou, hit = scores
    return [f"{kld:.3f}", f"{sim:.3f}", f"{nss:.3f}", f"{100 * iou:.1f}", f"{hit:.1%}"]


def _share(count: int, total: int) -> list[str]:
    return [f"{count / total:.1%}", f"{count} of {total}"]
