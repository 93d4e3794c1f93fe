"""Results on disk for a clip, in a way that can be resumed.

OUT/walk_mp4/hold/{frames.jsonl, overlay.mp4, summary.json}
"""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from affordance.batch.ahead import ahead
from affordance.batch.folders import SUMMARY, Batch, index_line, is_whole, result_folder
from affordance.batch.overlay_clip import write_overlay
from affordance.batch.tracking import Tracker, camera_shift
from affordance.errors import InputError
from affordance.files import atomic_folder, claim, write_json
from affordance.hashes import file_digest
from affordance.inputs.clips import ClipFrame, read_frames
from affordance.output import export
from affordance.output.export import SavedQuery
from affordance.result import Result

FRAMES, OVERLAY = "frames.jsonl", "overlay.mp4"


def ground_clip(batch: Batch, path: Path, every: int) -> Iterator[dict[str, Any]]:
    """Answer the frames that are missing, and draw the overlays. Yields every line, less masks.

    A damaged clip is an `InputError` once all before the damage is written.
    """
    source = {**batch.source(path, Path(path.name)), "every": every}
    size, damage = next(read_frames(path)).image.size, None
    with ExitStack() as claims:
        folders = {query: result_folder(Path(path.name), query.phrase) for query in batch.queries}
        for folder in sorted(folders.values()):  # in one order, or two runs could wait for ever
            claims.enter_context(claim(batch.out / folder))
        results = [ClipResult(batch, *each, source, size) for each in folders.items()]
        for result in results:  # only now, when none is refused
            yield from result.resume()
        if not (due := [result for result in results if not result.whole]):
            return
        # From the last frame that was answered, since the next one's shift is taken against it.
        frames = ahead(read_frames(path, every, min(result.next for result in due) - every))
        before = None
        claims.enter_context(closing(frames))
        while True:
            try:
                frame = next(frames)
            except (StopIteration, InputError) as end:
                damage = end if isinstance(end, InputError) else None
                break
            if waiting := [result for result in due if result.next == frame.number]:
                shift = camera_shift(before, frame.image) if before else (0.0, 0.0)
                scene = batch.grounder.look(frame.image)
                for result in waiting:
                    yield result.add(batch.answer(scene, result.query), frame, shift)
            before = frame.image
        for result in due:
            result.finish(path, whole=not damage)
    if damage:
        raise InputError(f"{damage} The frames before it are in “{batch.out}”.")


class ClipResult:
    """One phrase's folder, which the caller has claimed."""

    def __init__(
        self,
        batch: Batch,
        query: SavedQuery,
        relative: Path,
        source: dict[str, Any],
        size: tuple[int, int],
    ) -> None:
        """Refuses a folder that holds other work."""
        self.query, self._relative, self._folder = query, relative, batch.out / relative
        self._kept = batch.kept(self._folder, query, source)
        if not (batch.overwrite or (self._folder / SUMMARY).exists()):
            for name in FRAMES, OVERLAY:
                if (self._folder / name).exists():
                    raise InputError(
                        f"“{self._folder}” holds a {name} of unknown origin; choose another --out,"
                        " or --overwrite."
                    )
        self._summary = batch.origin(source, query, size) | export.query_summary(query, size)
        self._tracker, self._every = Tracker(), source["every"]
        self.whole = bool(self._kept and is_whole(self._folder, self._kept, (FRAMES, OVERLAY)))
        self.next = 0
        """The number of the first frame without a line."""

    def resume(self) -> Iterator[dict[str, Any]]:
        """Yield the lines that can be kept, and drop what follows them."""
        if not (self._kept and (self._folder / FRAMES).exists()):
            (self._folder / OVERLAY).unlink(missing_ok=True)
            with atomic_folder(self._folder) as draft:
                (draft / FRAMES).touch()
                write_json(draft / SUMMARY, self._summary)
        length = 0
        with (self._folder / FRAMES).open("rb") as file:
            for text in file:
                try:
                    line = json.loads(text)
                    if line["frame"] != self.next or not text.endswith(b"\n"):
                        break
                    entry = self._follow(line)
                except (ValueError, KeyError, TypeError):
                    break
                length += len(text)
                yield entry
        if not self.whole:
            os.truncate(self._folder / FRAMES, length)

    def add(self, result: Result, frame: ClipFrame, shift: tuple[float, float]) -> dict[str, Any]:
        saved = {"photo": self._summary["photo"], **export.summary(result)}
        regions = self._tracker.identified(saved["regions"], shift, frame.image.size)
        line = index_line(saved, self._relative) | {
            "peak": regions[0]["point"] if regions else saved["peak"],
            "regions": regions,
            "frame": frame.number,
            "time": frame.time,
            "shift": list(shift),
        }
        with (self._folder / FRAMES).open("ab") as file:
            file.write(json.dumps(line).encode() + b"\n")
        return self._follow(line)

    def finish(self, clip: Path, whole: bool) -> None:
        """Draw the overlay from the lines on disk, so that a resumed run's is whole."""
        with atomic_folder(self._folder) as draft, (self._folder / FRAMES).open("rb") as file:
            with closing(read_frames(clip, self._every)) as frames:
                write_overlay(draft / OVERLAY, zip(map(json.loads, file), frames, strict=False))
            files = {FRAMES: self._folder / FRAMES, OVERLAY: draft / OVERLAY}
            hashes = {name: file_digest(path) for name, path in files.items()}
            write_json(draft / SUMMARY, self._summary | ({"files": hashes} if whole else {}))

    def _follow(self, line: dict[str, Any]) -> dict[str, Any]:
        entry = line | index_line(line, self._relative)
        self._tracker.follow(line)
        self.next += self._every
        return entry
