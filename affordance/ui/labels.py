"""What a labelled set says about a photo that was opened from the gallery."""

from contextlib import suppress
from dataclasses import dataclass

from affordance.errors import InputError
from affordance.evaluation.causes import CAUSES
from affordance.evaluation.metrics import resize, score
from affordance.evaluation.runs import Record, Run
from affordance.geometry import Frame, Map
from affordance.result import Result
from affordance.settings import Settings


@dataclass(frozen=True)
class Label:
    run: Run
    record: Record
    mask: Map | None
    """float32 (h, w) in [0, 1]."""

    @classmethod
    def of(cls, run: Run, record: Record, size: tuple[int, int]) -> "Label":
        with suppress(InputError):  # it may have been moved, or be no image
            label = run.label(record)
            # A run of format version 1 does not say that its label lies sideways.
            if (label.shape[0] > label.shape[1]) == (size[1] > size[0]):
                return cls(run, record, resize(label, Frame(size).shape))
        return cls(run, record, None)

    @property
    def phrase(self) -> str:
        return self.record.affordance

    def remark(self, result: Result) -> str:
        """The run's verdict stands only under the run's own answer. Any other is scored anew."""
        run, record, iou = self.run, self.record, None
        if self.mask is not None and self.mask.any():
            iou = score(result.coarse_heatmap, self.mask).iou
        said = ["The label cannot be read." if iou is None else "The label is outlined in cyan."]
        if self._is_the_runs(result, iou):
            said.append(f"In the run “{run.name}”: IoU {record.fused.iou * 100:.0f}.")
            if record.cause:
                said.append(f"{record.cause.capitalize()}: {CAUSES[record.cause].lower()}")
            if record.seen:
                said.append("Its head was trained on this photo.")
        else:
            if iou is not None:
                said.append(f"This heatmap's IoU is {iou * 100:.0f}.")
            said.append(f"It is not the answer of the run “{run.name}”.")
        return " ".join(said)

    def _is_the_runs(self, result: Result, iou: float | None) -> bool:
        """A run from an earlier version of the method has the same model and another score."""
        run = self.run
        return (
            (result.preset, result.checkpoint) == (run.preset, run.checkpoint)
            and result.settings == Settings(**run.settings)
            and not (result.frame.limits or result.overruled)
            and (iou is None or abs(iou - self.record.fused.iou) < 0.02)
        )
