"""`affordance bench` from end to end, on tiny random weights."""

import os
import re
import tempfile
from unittest.mock import Mock

import pytest

from affordance import Settings
from affordance.cli import main
from affordance.experiments import speed
from affordance.presets import PRESETS
from affordance.timing import interfaces, material


@pytest.mark.slow
@pytest.mark.parametrize("method", ["parts", "paper"])
def test_each_stage_is_timed(tiny_folder, tiny_preset, tiny_baselines, monkeypatch, capsys, method):
    monkeypatch.setitem(PRESETS, "paper-siglip", tiny_preset("paper-siglip"))
    model = str(tiny_folder) if method == "parts" else "paper-siglip"
    monkeypatch.setattr(speed, "PHRASES", speed.PHRASES[:2])
    assert main(["bench", "--model", model, "--repeats", "1"]) == 0
    printed = capsys.readouterr().out
    for row in speed.RATED:
        assert re.search(rf"(?m)^{row} +[\d.]+ s +[\d.]+× faster$", printed)
    assert re.search(r"(?m)^baseline +[\d.]+ s$", printed)


def test_further_phrases_give_their_median_and_their_slowest(monkeypatch):
    """On a clock that only a phrase moves, by as many seconds as it has letters."""
    now, asked, scene = [0], [], Mock()

    def ground(phrase, **options):
        now[0] += len(phrase)
        asked.append(phrase)
        return Mock()

    scene.ground = ground
    grounder = Mock(settings=Settings(), **{"glance.return_value.complete.return_value": scene})
    monkeypatch.setattr(speed, "perf_counter", lambda: now[0])
    monkeypatch.setattr(speed, "overlay_png", Mock())
    speed.time_queries(clock := speed.Clock(), grounder, Mock(size=(60, 40)), Mock())
    lengths = sorted(map(len, speed.PHRASES))
    assert clock.laps[speed.NEW_VERB] == [lengths[3]]
    assert clock.laps[speed.SLOWEST_VERB] == [lengths[6]]
    assert [asked.count(phrase) for phrase in speed.PHRASES] == [1] * 7


def run_here(words, **options):
    """In place of a new Python, which would import torch again."""
    if words[1] == "-c":
        exec(words[2])
        return Mock(returncode=0)
    assert words[1:3] == ["-m", "affordance"]
    return Mock(returncode=main(words[3:]))


@pytest.mark.slow
def test_each_interface_is_timed_and_nothing_is_left(
    tiny_folder, tiny_preset, monkeypatch, tmp_path, capsys
):
    presets = {name: tiny_preset(name) for name in ("training-free", "paper")}
    monkeypatch.setitem(PRESETS, "training-free", presets["training-free"])
    monkeypatch.setattr(interfaces, "subprocess", Mock(run=run_here))
    for name, value in {"PRESETS": presets, "PHRASES": (), "COUNT": 1}.items():
        monkeypatch.setattr(interfaces, name, value)
    monkeypatch.setattr(material, "LARGE", (600, 400))
    monkeypatch.setattr(material, "COUNT", 1)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("AFFORDANCE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    assert main(["bench", "--all", "--model", str(tiny_folder)]) == 0
    rows = dict(re.findall(r"(?m)^  (.+?) +[\d.]+ s(.*)$", capsys.readouterr().out))
    assert len(rows) == 20 and "training-free" in rows and "paper" not in rows
    assert rows["a whole ground process"].endswith("× as long")
    assert os.environ["AFFORDANCE_CACHE"] == str(tmp_path / "cache")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize("option", [["--repeats", "2"], ["--photo", "a.jpg"]])
def test_all_refuses_what_it_would_ignore(option, capsys):
    assert main(["bench", "--all", *option]) == 1
    assert option[0] in capsys.readouterr().err
