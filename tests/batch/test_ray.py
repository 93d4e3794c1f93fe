"""A local Ray cluster, whose workers answer with `Painter`: see ray_site/."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from exported import commands_in
from painted import Painter, painted

from affordance import InputError
from affordance.batch import cluster
from affordance.cli import main

HERE = Path(__file__).parent


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


@pytest.mark.slow
def test_the_how_to_writes_what_a_plain_run_does_though_a_worker_is_killed(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    Path("photos/sub").mkdir(parents=True)
    for n in range(6):
        red = np.zeros((30, 40 + n), bool)
        red[5:15, n : n + 12] = True
        painted(red, red[::-1]).save(f"photos/{'sub/' * (n % 2)}{n}.png")
    Path("photos/3.jpg").write_text("not a photo")
    [words] = commands_in("ray.md")
    paths = os.pathsep.join(map(str, (HERE / "ray_site", *HERE.parents[:2])))
    done = subprocess.run(
        [sys.executable, "-m", "affordance", *words],
        env=os.environ | {"PYTHONPATH": paths, "RAY_TEST_LOG": str(tmp_path / "log")},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 1 and "1 of 7 photos failed" in done.stderr, done.stderr
    assert "affordance: 3.jpg: “3.jpg” is damaged or not an image" in done.stderr
    Painter(monkeypatch)
    assert main([*words[: words.index("--ray")], "--out", "plain"]) == 1
    assert contents("results") == contents("plain") and done.stdout == capsys.readouterr().out
    events = Path("log").read_text().splitlines()
    assert len(set(events)) == len(events), "each worker loads one model"
    kinds = [event.split()[0] for event in events]
    assert set(kinds) == {"loaded", "killed"} and kinds.count("loaded") >= 2


@pytest.mark.parametrize(
    "nodes, workers, device, expected",
    [
        ([{"CPU": 2, "memory": 9e9}], None, None, (1, {"num_cpus": 2})),
        ([{"CPU": 0}, *[{"CPU": 16, "memory": 7e9}] * 2], None, None, (4, {"num_cpus": 8})),
        ([{"CPU": 8, "GPU": 2}], None, None, (2, {"num_cpus": 1, "num_gpus": 1})),
        ([{"CPU": 8, "GPU": 2}], 3, None, (3, {"num_cpus": 1, "num_gpus": 0.5})),
        ([{"CPU": 8, "GPU": 2}] * 2, 1, "cpu", (1, {"num_cpus": 8})),
    ],
)
def test_workers_fit_the_cluster(nodes, workers, device, expected):
    ray = SimpleNamespace(nodes=lambda: [{"Alive": True, "Resources": one} for one in nodes])
    assert cluster._share(ray, workers, device, 100) == expected
    with pytest.raises(InputError, match="each worker needs one"):
        cluster._share(ray, 99, device, 100)


def test_without_the_extra_its_name_is_given(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert main(["ground", "photos", "hold", "--out", "out", "--ray"]) == 1
    assert "affordance[ray]" in capsys.readouterr().err
