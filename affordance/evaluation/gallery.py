"""A run's pairs as HTML, worst first: for the app's page, or as a report that stands alone."""

import math
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from affordance.evaluation import summary
from affordance.evaluation.causes import CAUSES
from affordance.evaluation.comparison import MIN_CHANGE, Change, compare_runs
from affordance.evaluation.metrics import mean
from affordance.evaluation.runs import Record, Run
from affordance.hashes import digest
from affordance.output.html import templates

MAX_CARDS = 1000
"""The worst pairs that the report holds, unseen ones first: few enough to send by mail."""
PAGE_SIZE = 24
FOLDER = Path(__file__).with_name("templates")

_FILTERS = "verb", "object", "cause"
_TEMPLATES = templates(FOLDER)
_TEMPLATES.filters["file_name"] = lambda path: PureWindowsPath(path).name  # after either slash
_TEMPLATES.globals.update(summary=summary, mean=mean, CAUSES=CAUSES)


class _Card(NamedTuple):
    record: Record
    before: Record | None
    seen: bool
    """Whether a head of either run was trained on the photo."""

    def values(self, name: str) -> set[str]:
        """That a filter can take. A pair that got better may have had its cause only before."""
        if name == "cause":
            return {
                record.cause for record in (self.record, self.before) if record and record.cause
            }
        return {self.record.affordance if name == "verb" else self.record.object} - {""}


@dataclass(frozen=True)
class Filters:
    """An empty one lets all pairs pass."""

    verb: str = ""
    object: str = ""
    cause: str = ""
    page: int = 0
    show: str = "worse"
    """Or "better", beside an earlier run."""

    def passes(self, card: _Card, but: str = "") -> bool:
        chosen = {name: getattr(self, name) for name in _FILTERS if name != but}
        return all(not value or value in card.values(name) for name, value in chosen.items())

    def narrowed(self, run: Run, earlier: Run | None) -> tuple["Filters", dict[str, list[str]]]:
        """Less those that leave no pair, and for each filter the values that would leave one."""
        cards = _cards(run, earlier)
        if earlier:
            cards = [card for card in cards if _way(card)]
        kept = replace(self, verb="", object="", cause="")
        for name in _FILTERS:
            trial = replace(kept, **{name: getattr(self, name)})
            kept = trial if any(map(trial.passes, cards)) else kept
        ways = {_way(card) for card in cards if kept.passes(card)}
        if earlier and ways and kept.show not in ways:
            kept = replace(kept, show=ways.pop())
        return kept, {
            name: sorted(
                {v for card in cards if kept.passes(card, name) for v in card.values(name)}
            )
            for name in _FILTERS
        }


def pair_id(record: Record) -> str:
    """The same in every run, wherever the pair stands in it."""
    return digest(record.key)[:16]


def report_html(run: Run) -> str:
    """One file that needs nothing else, and names no folder of this machine."""
    return gallery_html(run, key=None)


def gallery_html(
    whole: Run, key: str | None, earlier: Run | None = None, filters: Filters | None = None
) -> str:
    """One page, with the seen pairs last. `key` is the run's name in the app."""
    filters, comparison = filters or Filters(), None
    # The chart is of all causes, whichever is chosen.
    charted = [card.record for card in _cards(whole, None) if filters.passes(card, but="cause")]
    cards = [card for card in _cards(whole, earlier) if filters.passes(card, but="cause")]
    causes = {cause for c in cards if not earlier or _way(c) for cause in c.values("cause")}
    cards = [card for card in cards if filters.passes(card)]
    if earlier and cards:
        comparison = compare_runs(earlier, replace(whole, records=tuple(c.record for c in cards)))
        cards = [
            _Card(change.after, change.before, bool(change.seen))
            for part in filter(None, (comparison, comparison.seen))
            for change in (part.better if filters.show == "better" else part.worse)
        ]
    cards.sort(key=lambda card: card.seen)
    size = MAX_CARDS if key is None else PAGE_SIZE
    pages = max(1, math.ceil(len(cards) / size))
    page = max(0, min(filters.page, pages - 1))
    return _TEMPLATES.get_template("gallery.html").render(
        {"page": page, "pages": pages, "total": len(cards), "show": filters.show},
        run=replace(whole, records=tuple(charted)),
        key=key,
        earlier=earlier,
        comparison=comparison,
        chosen=filters.cause,
        causes=causes,
        cards=cards[page * size :][:size],
        pair_id=pair_id,
    )


def _cards(run: Run, earlier: Run | None) -> list[_Card]:
    """Worst first. Beside an earlier run, the pairs that both hold."""
    before = {record.key: record for record in earlier.records} if earlier else {}
    cards = [
        _Card(record, before.get(record.key), bool(record.seen)) for record in run.worst_first()
    ]
    return [card for card in cards if card.before or not earlier]


def _way(card: _Card) -> str:
    gain = Change(card.before, card.record).gain if card.before else 0
    return "better" if gain >= MIN_CHANGE else "worse" if gain <= -MIN_CHANGE else ""
