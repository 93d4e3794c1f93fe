"""Writing that neither an interruption nor another writer can leave half done, and reading back."""

import errno
import json
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from affordance.errors import InputError

StrPath = str | os.PathLike[str]

DRAFT, _LOCK = ".draft-", ".affordance.lock"
_QUIET_WAIT = 2
"""In seconds."""


def package_folder(name: str) -> Path:
    """Where a dependency's files lie, found without importing it."""
    package = find_spec(name)
    assert package and package.origin, f"{name} is a dependency"
    return Path(package.origin).parent


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a path to write to, with `path`'s suffix. It becomes `path` if the block succeeds."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_in(target.parent).with_suffix(target.suffix)
    try:
        with _naming(target):
            yield draft
            _flush(draft)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """Yield an empty folder to fill. If the block succeeds, its files reach `path` in one step.

    Each replaces its namesake, and whatever else the user keeps there stays.
    """
    with claim(path) as target, _naming(target):
        draft = _draft_in(target)
        try:
            (draft / "new").mkdir(parents=True)
            yield draft / "new"
            _commit(draft)
        finally:
            _settle(draft)


@contextmanager
def claim(path: StrPath) -> Iterator[Path]:
    """`locked`, after clearing up behind any `atomic_folder` that was killed there."""
    with locked(path) as folder:
        for draft in folder.glob(f"{DRAFT}*/"):
            _settle(draft)
        yield folder


@contextmanager
def locked(path: StrPath) -> Iterator[Path]:
    """Wait to be a folder's only writer, and yield it resolved. A thread may nest these.

    The folder is made and tried out first. If it was made here and stays empty, it is removed.
    """
    folder = Path(path).resolve()
    lock = FileLock(folder / _LOCK, is_singleton=True)
    if lock.is_locked:
        yield folder
        return
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        timeout = _QUIET_WAIT
        while not lock.is_locked:
            _try_writing(folder)
            try:
                lock.acquire(timeout)
            except Timeout:
                print(f"Waiting for another run that writes to “{path}”.", file=sys.stderr)
                timeout = -1
            except FileNotFoundError:  # the other run removed the folder that it had made
                continue
        yield folder
    finally:
        if lock.is_locked:
            with suppress(OSError):  # filelock knows a removed file, and locks a new one
                (folder / _LOCK).unlink()
            lock.release()
        with suppress(OSError):
            for each in made:
                each.rmdir()


def write_json(path: StrPath, data: object) -> None:
    with atomic_file(path) as draft:
        draft.write_bytes(json.dumps(data, indent=2, allow_nan=False).encode() + b"\n")


@contextmanager
def versioned_json(path: StrPath, newest: int, fault: str) -> Iterator[dict[str, Any]]:
    """Yield a file's content, up to this format version. `fault` is said of one that is no use."""
    try:
        data = json.loads(Path(path).read_bytes())
        if (version := data["format_version"]) > newest:
            raise InputError(
                f"“{path}” has format version {version}, and this Affordance reads up to {newest};"
                " upgrade it."
            )
        yield data
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"“{path}” {fault}.") from error


def _commit(draft: Path) -> None:
    """No rename replaces two files. So each becomes a link through `now`, and `now` is replaced.

    Without links (FAT, Windows), the new files are marked as whole and left to `_settle`.
    """
    target, names = draft.parent, _files_in(draft / "new")
    for name in names:
        if (target / name).is_dir():
            raise InputError(f"“{target / name}” is a folder, and a file needs its name; move it.")
        _flush(draft / "new" / name)
        for folder in target, draft / "old", draft / "links":
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
    try:
        if os.name == "nt":
            raise OSError("Windows cannot replace a link to a folder.")
        (draft / "now").symlink_to("old")
        (draft / "next").symlink_to("new")
        for name in names:
            if (target / name).exists():
                os.link((target / name).resolve(), draft / "old" / name)
            way = os.path.relpath(draft / "now" / name, (target / name).parent)
            (draft / "links" / name).symlink_to(way)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        (draft / "new").rename(draft / "whole")
        return
    for name in names:
        (draft / "links" / name).replace(target / name)
    (draft / "next").replace(draft / "now")


def _settle(draft: Path) -> None:
    """From any point of `_commit`, leave plain files, all old or all new, and no draft."""
    target, whole = draft.parent, _files_in(draft / "whole")
    for name in whole:
        (target / name).unlink(missing_ok=True)  # a kill may leave a file out, but mixes none
    for name in whole:
        (draft / "whole" / name).replace(target / name)
    for name in _files_in(draft / "new"):
        if (source := (target / name).resolve()).is_relative_to(draft):
            source.replace(target / name) if source.exists() else (target / name).unlink()
    shutil.rmtree(draft, ignore_errors=True)


def _files_in(folder: Path) -> list[Path]:
    if folder.resolve() != folder:  # a folder that someone sent must not lead to our files
        return []
    return sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())


def _try_writing(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        why = "It is a file" if folder.is_file() else error.strerror
        raise InputError(f"“{folder}” cannot be written. {why}; choose another folder.") from error


@contextmanager
def _naming(target: Path) -> Iterator[None]:
    """The error of a full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(target)
        raise


def _draft_in(folder: Path) -> Path:
    # `tempfile` would make the result readable by its owner alone.
    return folder / f"{DRAFT}{uuid.uuid4().hex}"


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
