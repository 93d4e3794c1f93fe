"""Several runs on the pairs that they all hold: their scores, and a figure of some pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from affordance.errors import InputError
from affordance.evaluation.comparison import seen_by_any
from affordance.evaluation.method_table import MethodScores
from affordance.evaluation.metrics import resize
from affordance.evaluation.runs import Record, Run
from affordance.evaluation.summary import seen_note
from affordance.geometry import fit
from affordance.inputs import read_photo, read_phrase
from affordance.output.wording import counted

_PHOTO_SIDE = 480

SharedPair = tuple[Record, ...]
"""Its record in each run."""


@dataclass(frozen=True)
class SideBySide:
    runs: Mapping[str, Run]
    """By the name to show."""
    pairs: Sequence[SharedPair]
    """Those that no head has seen, unless there are none."""
    note: str

    @classmethod
    def of(cls, runs: Mapping[str, Run]) -> "SideBySide":
        held = [{record.key: record for record in run.records} for run in runs.values()]
        keys = [key for key in held[0] if all(key in each for each in held)]
        if not keys:
            raise InputError("The runs share no pair; evaluate all on one data set and subset.")
        shared = [tuple(each[key] for each in held) for key in keys]
        seen = [seen_by_any(*(record.seen for record in pair)) for pair in shared]
        pairs = [pair for pair, was in zip(shared, seen, strict=True) if not was] or shared
        notes = [f"On {counted(len(pairs), 'pair')}."]
        if others := len(set().union(*held)) - len(keys):
            notes.append(f"Left out: {others} that not every run holds.")
        if len(pairs) < len(shared):
            notes.append(f"Left out: {len(shared) - len(pairs)} that a head was trained on.")
            seen = [was for was in seen if not was]
        counts = seen.count(False), seen.count(None), seen.count(True)
        notes.append(seen_note(*counts, "one of the methods"))
        return cls(runs, pairs, " ".join(filter(None, notes)))

    def scores(self) -> MethodScores:
        return {name: [pair[n].fused for pair in self.pairs] for n, name in enumerate(self.runs)}

    def spread(self, count: int) -> list[SharedPair]:
        """The middle one of each equal slice, from best to worst by the methods' mean IoU."""
        ranked = sorted(self.pairs, key=lambda pair: -sum(record.fused.iou for record in pair))
        slices = np.array_split(np.arange(len(ranked)), min(count, len(ranked)))
        return [ranked[each[len(each) // 2]] for each in slices]

    def named(self, photo: str, action: str) -> list[SharedPair]:
        """`photo` is its path in the data set, or the end of that."""
        parts, action = PurePosixPath(photo.replace("\\", "/")).parts, read_phrase(action)
        found = [
            pair
            for pair in self.pairs
            if PurePosixPath(pair[0].image).parts[-len(parts) :] == parts
            and pair[0].affordance == action
        ]
        if not found:
            raise InputError(f"“{action}” on {photo} is not among the table's pairs.")
        return found

    def figure(self, pairs: Sequence[SharedPair], format: str) -> bytes:
        """A row for each pair: the photo, the label, and each run's picture with its IoU."""
        from affordance.drawing.figure import grid_bytes  # Matplotlib takes a second
        from affordance.drawing.maps import heat_over

        rows = []
        for pair in pairs:
            each = list(zip(self.runs.values(), pair, strict=True))
            # A colleague's run names a data set on their machine.
            run, record = max(each, key=lambda one: (one[0].photo(one[1]).is_file(), one[1].label))
            photo = read_photo(run.photo(record))
            photo = photo.resize(fit(photo.size, _PHOTO_SIDE))
            label = heat_over(photo, resize(run.label(record), photo.size[::-1]))
            maps = [(f"IoU {100 * r.fused.iou:.0f}", read_photo(own.picture(r))) for own, r in each]
            rows.append([(f"“{record.affordance}”", photo), ("", label), *maps])
        return grid_bytes(["Photo", "Label", *self.runs], rows, format)
