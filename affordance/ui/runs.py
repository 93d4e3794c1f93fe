"""The saved runs that the page may show."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from affordance.errors import InputError
from affordance.evaluation import Run, find_runs, load_run
from affordance.evaluation.runs import RUN_FILE
from affordance.ui.messages import unique_name


class RunIndex:
    """Visitors name a run by its key, never by a path."""

    def __init__(self, dataset: Path | None, named: Sequence[Path]) -> None:
        self._dataset, self._named = dataset, [load_run(folder).folder for folder in named]
        self._folders: dict[str, Path] = {}
        self.keys: list[str] = []
        """Of the runs that the last scan found: the named ones, then the newest first."""
        self.scan()
        if not self.keys:
            raise InputError(
                f"./runs holds no run on “{dataset}”; make one with `affordance evaluate`,"
                " or name one with --run."
            )

    def scan(self) -> None:
        found = [path.absolute() for path in find_runs(self._dataset)] if self._dataset else []
        keys = {folder: key for key, folder in self._folders.items()}
        for folder in (*self._named, *found):
            if folder not in keys:
                keys[folder] = unique_name(folder.name, keys.values())
        self._folders = {key: folder for folder, key in keys.items()}
        self.keys = [keys[folder] for folder in dict.fromkeys((*self._named, *found))]

    def comparable(self, key: str) -> list[str]:
        """The other runs that share a pair with this one."""
        own = self._pairs(key)
        return [other for other in self.keys if other != key and own & self._pairs(other)]

    def _pairs(self, key: str) -> frozenset[int]:
        try:
            path = self._folders[key] / RUN_FILE
            return _pairs(path, path.stat().st_mtime_ns)
        except (InputError, OSError):  # choosing that run says what is wrong with it
            return frozenset()

    def __getitem__(self, key: str) -> Run:
        if key not in self._folders or not (path := self._folders[key] / RUN_FILE).is_file():
            raise InputError("That run is no longer there; choose another.")
        return _load(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=256)
def _pairs(path: Path, modified: int) -> frozenset[int]:
    return frozenset(hash(record.key) for record in _load(path, modified).records)


@lru_cache(maxsize=8)
def _load(path: Path, modified: int) -> Run:
    return load_run(path)
