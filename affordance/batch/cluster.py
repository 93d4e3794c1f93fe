"""A folder's photos on Ray Data. Workers write the results, and send back only their lines."""

import json
import logging
import os
import sys
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

from affordance.batch.folders import INDEX, Batch, Failure, Report
from affordance.batch.jobs import Job
from affordance.errors import InputError, ModelError
from affordance.presets import PRESETS

LOCAL = "local"
"""Ray's address for a new cluster on this machine."""
_CORES, _BYTES = 4, 3e9
"""For each worker on a CPU, unless their number is given."""
_BLOCKS = 10_000
"""The most pieces in which the photos are handed out."""
_RETRIES = 3
"""Without a limit, a photo that kills its worker would be tried for ever."""


def check_ray() -> None:
    if not find_spec("ray"):
        raise InputError('--ray needs an extra; install it with: pip install "affordance[ray]"')


def ground_on_ray(
    job: Job, photos: Mapping[Path, Path], report: Report, address: str, workers: int | None
) -> Generator[Failure | None, None, None]:
    """As `Batch.ground_all`, in the same order. `photos` lead from each name to its path."""
    # Ray prints its notices, such as a worker's death, on standard output.
    with redirect_stdout(sys.stderr), _connected(address) as ray:
        count, resources = _share(ray, workers, job.device, len(photos))
        # As JSON, since Arrow refuses a file name that is not UTF-8.
        tasks = [json.dumps([str(name), str(path.absolute())]) for name, path in photos.items()]
        rows = ray.data.from_items(tasks, override_num_blocks=min(len(tasks), _BLOCKS)).map(
            Worker,
            fn_constructor_args=[_absolute(job)],
            compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=count, max_size=count),
            max_task_retries=_RETRIES,
            **resources,
        )
        try:
            for row in rows.iter_rows():
                if "stop" in (sent := json.loads(row["item"])):
                    raise ModelError(sent["stop"])
                for line in sent["lines"]:
                    report(*line)
                yield InputError(sent["error"]) if sent["error"] else None
        except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
            raise ModelError(
                "Ray's workers keep dying or cannot start. Check that each machine has this"
                " Affordance and enough memory, then run the same command to go on."
            ) from error


class Worker:
    """Holds one model. Ray would bury the message of an error, so errors are sent as data."""

    def __init__(self, job: Job) -> None:
        self.job = job

    @cached_property
    def batch(self) -> Batch:
        if not (self.job.out / INDEX).exists():  # it would write to a disk of its own
            raise InputError(f"A worker cannot see “{self.job.out}”; use a shared file system.")
        return self.job.load()

    def __call__(self, row: dict[str, str]) -> dict[str, str]:
        name, path = map(Path, json.loads(row["item"]))
        lines: list[tuple[Any, ...]] = []
        try:
            error = self.batch.ground(self.batch.open(path, name), lambda *line: lines.append(line))
        except (InputError, ModelError, OSError) as stop:
            return {"item": json.dumps({"stop": str(stop)})}
        return {"item": json.dumps({"lines": lines, "error": error and str(error)})}


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Ray reads these variables when it is imported, and its processes inherit them."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == LOCAL:  # on any system, this keeps a new cluster on loopback
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray
    import ray.data

    # With the dashboard and usage statistics off, Ray still starts their server, which then asks
    # the metadata addresses of three clouds where it is. No option stops that.
    with patch("ray._private.services.start_api_server", return_value=(None, None)):
        ray.init(address, include_dashboard=False, log_to_driver=False, logging_level="error")
    try:
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order, context.enable_progress_bars = True, False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        yield ray
    finally:
        ray.shutdown()


def _share(
    ray: Any, workers: int | None, device: str | None, photos: int
) -> tuple[int, dict[str, float]]:
    """How many workers there are to be, and what each takes."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    cores, gpus = (int(sum(node.get(kind, 0) for node in nodes)) for kind in ("CPU", "GPU"))
    if (workers or 1) > cores:
        raise InputError(f"The cluster has {cores} cores, and each worker needs one.")
    if gpus and device != "cpu":
        count = workers or gpus
        return min(count, photos), {"num_cpus": 1, "num_gpus": 1 / -(-count // gpus)}
    fitting = sum(min(n.get("CPU", 0) // _CORES, n.get("memory", 0) // _BYTES) for n in nodes)
    count = min(workers or max(1, int(fitting)), photos)
    smallest = min(node["CPU"] for node in nodes if node.get("CPU"))
    return count, {"num_cpus": min(cores // count, smallest)}


def _absolute(job: Job) -> Job:
    """A worker starts in another folder."""
    is_folder = job.model not in PRESETS and os.path.isdir(job.model)
    model = os.path.abspath(job.model) if is_folder else job.model
    return replace(
        job, model=model, out=job.out.absolute(), depth=job.depth and job.depth.absolute()
    )
