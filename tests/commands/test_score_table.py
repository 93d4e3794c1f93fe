"""`--table`, and the CSV that it keeps."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from affordance import Grounder
from affordance.checkpoint import save_head
from affordance.cli import main
from affordance.datasets import Dataset, save_case
from affordance.evaluation import load_run
from affordance.evaluation.metrics import Scores
from affordance.evaluation.score_table import COLUMNS, PairScore, full_size_hit, update_table
from affordance.methods.head import Head

ROOMS = Dataset(Path("/sets/rooms"), (), "split")


def scored(iou, method="mine", head="ab" * 32, kind="", seen=False):
    return PairScore(method, head, kind, seen, Scores(1, 0.5, -0.25, iou, 1), iou > 0.5)


def read(path, *columns, delimiter=","):
    rows = csv.DictReader(Path(path).read_text("utf-8").splitlines(), delimiter=delimiter)
    return [tuple(row[column] for column in columns) for row in rows]


@pytest.fixture
def table(tmp_path):
    return tmp_path / "new" / "scores.csv"


def test_each_kind_and_the_seen_pairs_get_rows(table):
    pairs = [scored(0.2, kind="need"), scored(0.6, kind="=part", seen=None), scored(1, seen=True)]
    update_table(table, ROOMS, "val", pairs)
    assert table.read_text().splitlines()[1:] == [
        f"rooms,split,val,mine,#abababab,{rest}"
        for rest in (
            ",,2,1.000,0.500,-0.250,40.0,20.0,60.0,100.0,50.0",
            "'=part,,1,1.000,0.500,-0.250,60.0,60.0,60.0,100.0,100.0",
            "need,False,1,1.000,0.500,-0.250,20.0,20.0,20.0,100.0,0.0",
            ",True,1,1.000,0.500,-0.250,100.0,100.0,100.0,100.0,100.0",
        )
    ]


def test_only_the_rows_of_the_same_model_on_the_same_pairs_are_replaced(table):
    update_table(table, ROOMS, "test", [scored(0.1, "-a", kind="gone"), scored(0.2, "b")])
    update_table(table, ROOMS, "val", [scored(0.3, "-a")])
    update_table(table, ROOMS, "test", [scored(0.4, "-a", head="cd" * 32)])
    update_table(table, ROOMS, "test", [scored(0.5, "-a")])
    assert read(table, "iou") == [("50.0",), ("20.0",), ("30.0",), ("40.0",)]


def test_a_table_saved_by_a_spreadsheet_keeps_its_notes(table):
    update_table(table, ROOMS, "test", [scored(0.1)])
    header, row = table.read_text().replace(",", ";").splitlines()
    table.write_text(f"{header};note\r\n{row};café\r\n", "utf-8-sig")
    update_table(table, ROOMS, "val", [scored(0.2)])
    assert read(table, "iou", "note", delimiter=";") == [("10.0", "café"), ("20.0", "")]


def test_writers_at_once_lose_no_row(table):
    def write(number):
        update_table(table, ROOMS, "test", [scored(0.5, f"model {number}")])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(16)))
    assert len(set(read(table, "method"))) == 16 and list(table.parent.iterdir()) == [table]


def test_the_full_size_hit_is_taken_amid_the_hottest_cells():
    label = np.zeros((20, 60), np.float32)
    label[15, 10] = 1
    assert full_size_hit(np.array([[0, 0, 0], [1, 0, 0]]), label) == 1
    assert full_size_hit(np.array([[1, 0, 0], [1, 0, 0]]), label) == 0.5
    assert full_size_hit(np.array([[0, 1, 0], [0, 0, 0]]), label) == 0


@pytest.fixture
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photo = np.random.default_rng(0).integers(0, 256, (6, 8, 3), "u1").repeat(16, 0).repeat(16, 1)
    save_case("cases", photo, "cut", np.pad(np.ones((40, 60), bool), ((28, 28), (34, 34))))


@pytest.mark.parametrize("command", ["evaluate", "compare"])
@pytest.mark.parametrize("text", ["name,loss\nmine,1\n", f"My title\n{','.join(COLUMNS)}\n"])
def test_another_file_is_refused_before_a_model_is_loaded(cases, capsys, command, text):
    Path("other.csv").write_text(text)
    assert main([command, "cases", "--model", "./no-such-head", "--table", "other.csv"]) == 1
    assert "other.csv needs" in capsys.readouterr().err and Path("other.csv").read_text() == text


@pytest.mark.slow
def test_both_commands_write_what_they_scored(
    cases, tiny, tiny_folder, tiny_preset, tiny_baselines, capsys
):
    preset = tiny_preset("paper-siglip")
    save_head(Head.new(preset, Grounder(preset).backbones.widths, seed=0), "plus")
    words = ["cases", "--model", str(tiny_folder), "--table", "scores.csv"]
    assert main(["evaluate", *words, "--out", "run"]) == 0
    assert main(["compare", *words, "--paper-head", "plus"]) == 0
    assert set(read("scores.csv", "dataset", "split", "subset", "pairs")) == {
        ("cases", "", "all", "1")
    }
    rows = {row[0]: row[1:] for row in read("scores.csv", "method", "head", "iou", "full_size_hit")}
    (record,) = load_run("run").records
    ours, paper = f"#{tiny.checkpoint[:8]}", f"#{Grounder.load('plus').checkpoint[:8]}"
    assert rows["tiny"] == (ours, f"{100 * record.fused.iou:.1f}", f"{100 * record.peak_hit:.1f}")
    printed = [line for line in capsys.readouterr().out.splitlines() if line.count(" | ") == 6]
    assert [line.split(" | ")[4] for line in printed[1:]] == [r[1] for r in rows.values()][1:]
    assert rows["centre blob"][::2] == ("", "100.0")
    assert rows["ours, training-free"][0] == rows["AffordAnything"][0] == ""
    assert rows["ours"][0] == rows["ours, local branch alone"][0] == ours
    assert rows["AffordAnything+"][0] == rows["AffordAnything+, local branch alone"][0] == paper
