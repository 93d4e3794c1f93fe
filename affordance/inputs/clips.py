"""From a video file to upright RGB frames, one at a time."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from affordance.errors import InputError

# FFmpeg reads more, among them playlists that lead to other files and hosts.
_FORMATS = {
    "mov": ".mp4 .m4v .mov",
    "matroska": ".mkv .webm",
    "avi": ".avi",
    "mpeg": ".mpg .mpeg",
    "mpegts": ".ts .mts .m2ts",
}
CLIP_SUFFIXES = tuple(" ".join(_FORMATS.values()).split())
_SLACK = 0.5
"""In seconds: how much earlier than its header says a whole clip may end."""


class ClipFrame(NamedTuple):
    number: int
    """From 0, among all frames."""
    time: float
    """In seconds from the first frame."""
    image: Image.Image


def is_clip(path: Path) -> bool:
    return path.suffix.lower() in CLIP_SUFFIXES and not path.is_dir()


def frame_count(path: Path) -> int | None:
    """By its header, if that says."""
    with _opened(path) as stream:
        return stream.frames or None


def read_frames(path: Path, every: int = 1, start: int = 0) -> Generator[ClipFrame, None, None]:
    """Each frame from `start` on whose number is a multiple of `every`.

    Damage is an `InputError`, after the frames before it.
    """
    from av import FFmpegError

    with _opened(path) as stream:
        number, first, end, whole = -1, None, 0.0, True
        interval = 1 / float(stream.guessed_rate or 25)
        try:
            for number, frame in enumerate(stream.container.decode(stream)):
                first = frame.time if first is None else first
                time = end if frame.time is None else frame.time - first
                end = time + (float(frame.duration * stream.time_base) or interval)
                if number >= start and number % every == 0:
                    upright = frame.to_image().rotate(frame.rotation, expand=True)
                    yield ClipFrame(number, round(time, 6), upright)
        except FFmpegError:
            whole = False
        if number < 0:
            raise InputError(f"“{path.name}” has no frame that can be decoded; copy it again.")
        if not whole or end + max(first or 0, 0) + _SLACK < _duration(stream):
            raise InputError(
                f"“{path.name}” is damaged or cut short after frame {number}; copy it again."
            )


def _duration(stream: Any) -> float:
    """In seconds, or 0 where it is unknown. The file's own may be that of its sound."""
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return (stream.container.duration or 0) / 1e6 * (len(stream.container.streams) == 1)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Its main video stream."""
    import av  # slow to import

    if not path.is_file():
        raise InputError(f"“{path}” does not exist; give the path of a clip.")
    options = {"format_whitelist": ",".join(_FORMATS)}
    try:  # an absolute path cannot be taken for a URL
        container = av.open(str(path.absolute()), options=options, metadata_errors="ignore")
    except PermissionError:
        raise InputError(f"“{path.name}” may not be read; check its permissions.") from None
    except av.FFmpegError:
        raise InputError(
            f"“{path.name}” is damaged, cut short or not a clip; give an MP4, MOV, MKV, WebM, AVI"
            " or MPEG file."
        ) from None
    with container:
        if not (stream := container.streams.best("video")):
            raise InputError(f"“{path.name}” holds no video.")
        yield stream
