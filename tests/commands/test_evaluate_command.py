"""`affordance evaluate` from end to end, on tiny random weights."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from mishaps import hidden

from affordance import Grounder, files
from affordance.checkpoint import save_head
from affordance.cli import main
from affordance.datasets import save_case
from affordance.evaluation import find_runs, load_run, scoring
from affordance.evaluation.metrics import score
from affordance.hashes import photo_hash
from affordance.inputs import read_photo
from affordance.methods.head import Head

pytestmark = pytest.mark.slow

PHOTOS = np.random.default_rng(0).integers(0, 256, (3, 6, 8, 3), "u1").repeat(16, 1).repeat(16, 2)
MASK = np.zeros((96, 128), bool)
MASK[20:60, 30:90] = True


@pytest.fixture
def pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AFFORDANCE_CACHE", str(tmp_path / "cache"))
    return [
        save_case("cases", photo, verb, MASK)
        for photo, verb in zip(PHOTOS, ["cut", "hold", "sit"], strict=True)
    ]


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.stat().st_ino, path.read_bytes()) for path in paths}


def test_saved_cases_get_the_scores_of_the_librarys_answers(pairs, tiny, tiny_folder, capsys):
    assert main(["evaluate", "cases", "--model", str(tiny_folder)]) == 0
    (folder,) = find_runs("cases")
    run = load_run(folder)
    assert (run.preset, run.checkpoint) == (tiny.name, tiny.checkpoint)
    for pair, record in zip(pairs, run.records, strict=True):
        expected = score(tiny.ground(pair.photo, pair.affordance).heatmap, MASK)
        assert record.fused == pytest.approx(expected, abs=1e-4)
    assert (folder / "gallery.html").read_text(encoding="utf-8").count("<figure") == 3
    assert "centre Gaussian" in capsys.readouterr().out

    save_case("cases", PHOTOS[0], "pour", ~MASK)
    assert main(["evaluate", "cases", "--model", str(tiny_folder), "--against", str(folder)]) == 0
    assert "on 3 shared pairs: IoU +0.0" in capsys.readouterr().out
    assert len(find_runs("cases")) == 2 and load_run(folder) == run


def test_a_bad_row_is_named_before_a_model_is_loaded(pairs, capsys):
    pairs[1].mask.unlink()
    assert main(["evaluate", "cases", "--model", "./no-such-head"]) == 1
    assert "pairs.csv, row 3" in capsys.readouterr().err


def test_a_killed_run_keeps_the_earlier_one_and_its_work(pairs, tiny_folder, tmp_path, monkeypatch):
    command = ["evaluate", "cases", "--model", str(tiny_folder), "--out", "out"]
    assert main(command) == 0
    earlier = {path: content for path, (_, content) in contents(tmp_path / "out").items()}
    monkeypatch.setenv("AFFORDANCE_CACHE", str(tmp_path / "new cache"))
    script = (
        "import os, sys; from affordance import cli; from affordance.evaluation import scoring\n"
        "turns = [lambda _: os._exit(9), scoring._contrasts]\n"
        "scoring._contrasts = lambda maps: turns.pop()(maps)\n"
        "cli.main(sys.argv[1:])"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", script, *command], env=environment).returncode == 9
    assert all(path.read_bytes() == content for path, content in earlier.items())
    cached = contents(tmp_path / "new cache")
    assert main(command) == 0
    now = contents(tmp_path / "new cache")
    assert cached and len(now) > len(cached) and cached.items() <= now.items()
    assert not hidden(tmp_path / "out")


@pytest.fixture
def tuned(pairs, tiny):
    """The folder of another head, which has seen the first photo."""
    head = Head.new(tiny.preset, tiny.backbones.widths, seed=1)
    head.config["training_photos"] = [photo_hash(read_photo(pairs[0].photo))]
    save_head(head, "tuned")
    return "tuned"


def evaluate(model, *words, dataset="cases"):
    return main(["evaluate", dataset, "--model", str(model), *words])


def test_a_heads_own_training_pairs_are_told_apart(tuned, tiny_folder, capsys):
    assert evaluate(tiny_folder, "--out", "before") == 0
    assert "3 unseen pairs" in capsys.readouterr().out
    assert evaluate(tuned, "--out", "after", "--against", "before") == 0
    assert [record.seen for record in load_run("after").records] == [True, False, False]
    printed = capsys.readouterr().out
    assert printed.index("2 unseen pairs") < printed.index("1 seen pair")
    assert "on 2 shared pairs" in printed and "on 1 seen pair:" in printed


def test_compare_tells_them_apart_too(tuned, tiny_baselines, capsys):
    assert main(["compare", "cases", "--model", tuned]) == 0
    unseen, seen = capsys.readouterr().out.split("1 seen pair:")
    unseen, _ = unseen.split("IoU gained over")
    assert "2 unseen pairs:" in unseen and unseen.count("**ours**") == seen.count("**ours**") == 1


def test_another_run_is_replaced_only_with_overwrite(tuned, tiny_folder, tmp_path, capsys):
    save_case("more", PHOTOS[0], "cut", MASK)
    assert evaluate(tiny_folder, "--out", "out") == 0
    first = contents(tmp_path / "out")
    assert evaluate(tuned, "--out", "out") == 1 and "another model" in capsys.readouterr().err
    assert evaluate(tiny_folder, "--out", "out", dataset="more") == 1
    assert "other pairs" in capsys.readouterr().err and contents(tmp_path / "out") == first
    assert evaluate(tuned, "--out", "out", "--overwrite", dataset="more") == 0
    save_case("more", PHOTOS[1], "hold", MASK)
    assert evaluate(tuned, "--out", "out", dataset="more") == 0
    assert len(load_run("out").records) == len(os.listdir("out/pictures")) == 2


@pytest.mark.parametrize(
    "out, cause", [("run.json/out", "cannot be written"), (".", "cannot read")]
)
def test_a_bad_out_is_found_before_scoring(pairs, tiny, tmp_path, monkeypatch, capsys, out, cause):
    (tmp_path / "run.json").write_text('{"loss": 1}')
    monkeypatch.setattr(Grounder, "load", lambda *_, **__: tiny)
    monkeypatch.delattr(scoring, "_record")
    assert evaluate("default", "--out", out) == 1 and cause in capsys.readouterr().err


def test_the_second_of_two_runs_waits_and_takes_no_pictures(tuned, tiny_folder, monkeypatch):
    waiting, second, contrasts = threading.Event(), [], scoring._contrasts
    monkeypatch.setattr(files, "_QUIET_WAIT", 0)
    monkeypatch.setattr(files, "print", lambda *_, **__: waiting.set(), raising=False)

    def while_another_starts(maps):
        if not second:
            second.append(pool.submit(evaluate, tuned, "--out", "out"))
            assert waiting.wait(120)
        return contrasts(maps)

    monkeypatch.setattr(scoring, "_contrasts", while_another_starts)
    with ThreadPoolExecutor(1) as pool:
        assert evaluate(tiny_folder, "--out", "out") == 0
    run = load_run("out")
    assert second[0].result() == 1 and run.model == str(tiny_folder)
    assert all(run.picture(record).is_file() for record in run.records)
