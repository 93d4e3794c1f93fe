"""`evaluate --predictions` and `report`, on heatmaps whose scores are known."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import exported
import numpy as np
import pytest
from exported import LABELS, H, W, filled, photo, put
from PIL import Image

from affordance import InputError
from affordance.cli import main
from affordance.datasets import load_dataset
from affordance.evaluation import find_runs, load_run
from affordance.evaluation.gallery import Filters, gallery_html
from affordance.evaluation.predictions import find_predictions, read_prediction
from affordance.evaluation.runs import save_run
from affordance.evaluation.side_by_side import SideBySide

FORMAT_1 = Path(__file__).parents[1] / "format1"
HOLD = LABELS["c", "hold"]


def save(path, values):
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    np.save(path, values) if path.suffix == ".npy" else Image.fromarray(values).save(path)


@pytest.fixture(scope="module")
def how_to(tmp_path_factory):
    """Where the docs' commands ran. "mine" is right, and "theirs" wrong on the photo c."""
    root = tmp_path_factory.mktemp("how_to")
    exported.label_studio_coco(root / "my-set")
    for (name, action), label in LABELS.items():
        save(root / f"mine/images/{name}.jpg/{action}.npy", 7.0 * label[None, ::2, ::2] - 9)
        wrong = filled((0, 0, 20, 20)) if name == "c" else label
        save(root / f"theirs/{name}/{action.replace(' ', '_')}.png", wrong * np.uint16(900))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        assert [main(words) for words in exported.commands_in("other-methods.md")] == [0] * 4
    return root


@pytest.fixture
def here(how_to, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(how_to, tmp_path / "copy"))


def report(capsys, *words):
    assert main(["report", "runs/theirs", "runs/mine", *words]) == 0
    return capsys.readouterr()


def test_heatmaps_are_scored_into_an_ordinary_run(how_to):
    theirs, mine = (load_run(how_to / "runs" / name) for name in ("theirs", "mine"))
    assert [(r.fused.iou, r.peak_hit) for r in theirs.records] == [(1, True)] * 3 + [(0, False)] * 2
    assert all(record.fused.iou > 0.9 for record in mine.records)
    assert len(find_runs(how_to / "my-set/result.json", how_to / "runs")) == 2
    page = (theirs.folder / "gallery.html").read_text("utf-8")
    assert "2 of 5 unseen pairs are misses" in page and page.count("<figure") == 5
    assert "not found" not in page and "Causes" not in page and str(how_to) not in page
    assert gallery_html(mine, "mine", theirs, Filters(show="better")).count("IoU 0 → ") == 2
    rows = list(csv.DictReader((theirs.folder / "scores.csv").read_text().splitlines()))
    assert [float(row["fused_iou"]) for row in rows] == [1, 1, 1, 0, 0]
    assert (how_to / "figure.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_the_page_opens_a_case_with_the_exports_label(how_to):
    from affordance.ui.labels import Label

    run = load_run(how_to / "runs/theirs")
    assert np.array_equal(Label.of(run, run.records[3], (W, H)).mask, HOLD)


def test_a_missing_prediction_names_its_pair_and_costs_no_run(here, capsys):
    before = load_run("runs/theirs")
    command = ["evaluate", "my-set", "--predictions", "theirs", "--out", "runs/theirs"]
    Path("theirs/b/pick_up.png").unlink()
    assert main([*command, "--overwrite"]) == 1
    assert "“pick up” on images/b.jpg; add b/pick_up.png" in capsys.readouterr().err
    save("theirs/b/Pick-Up.npy", np.zeros((3, 3)))
    assert main(command) == 1 and "other heatmaps" in capsys.readouterr().err
    assert main([*command, "--model", "paper"]) == 1 and load_run("runs/theirs") == before


def test_heatmaps_are_set_against_a_run_of_format_version_1(tmp_path, capsys):
    for pair in load_dataset(FORMAT_1 / "cases").rows:
        save(tmp_path / "masks" / pair.mask.name, np.asarray(Image.open(pair.mask)))
    old, new = str(FORMAT_1 / "run"), str(tmp_path / "run")
    given = ["--predictions", str(tmp_path / "masks"), "--table", str(tmp_path / "scores.csv")]
    assert main(["evaluate", str(FORMAT_1 / "cases"), *given, "--out", new, "--against", old]) == 0
    assert "2 better" in capsys.readouterr().out
    assert ",masks,#" in (tmp_path / "scores.csv").read_text()
    assert main(["report", old, new, "--figure", str(tmp_path / "both.png"), "--rows", "1"]) == 0
    assert "| masks | 0.00 | 1.000 |" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x/a/up.npy": np.full((4, 4), np.nan)}, "a/up.npy” holds values that are not finite"),
        ({"x/a/up.npy": np.zeros((2, 4, 4))}, r"shape \(2, 4, 4\)"),
        ({"x/a/up.npy": np.array([[{}, {}]] * 2)}, "damaged or no array"),
        ({"x/a/up.png": np.arange(48, dtype="u1").reshape(4, 4, 3)}, "has colours"),
        ({"x/a/up.png": HOLD.T}, "lies sideways"),
        ({"x/a/up.png": HOLD, "x/a/up.npy": HOLD}, "Both x/a/up.npy and x/a/up.png"),
        ({"a/up.png": HOLD}, "a/up.png could as well be for “../up” on y/a.jpg"),
        ({"x/up.png": HOLD}, "row 2: There is no prediction"),
    ],
)
def test_an_unusable_prediction_is_named(tmp_path, files, message):
    put(tmp_path / "pairs.csv", "image,affordance,mask\nx/a.jpg,../up,m.png\ny/a.jpg,../up,m.png")
    photo(tmp_path / "x/a.jpg"), photo(tmp_path / "y/a.jpg")
    for name, values in files.items():
        save(tmp_path / "maps" / name, values)
    with pytest.raises(InputError, match=message):
        find_predictions(tmp_path / "maps", load_dataset(tmp_path).rows, tmp_path)


@pytest.mark.parametrize("values", [HOLD, np.dstack([HOLD * np.uint8(3)] * 3)], ids=["1", "RGB"])
def test_a_grey_picture_of_any_mode_is_a_map(tmp_path, values):
    save(tmp_path / "map.png", values)
    assert np.array_equal(read_prediction(tmp_path / "map.png"), HOLD)


def test_the_table_has_the_same_figures_and_plain_names_in_each_format(here, capsys):
    names = "--names", "=a|b", r"[\input{x}] 5%_&"
    first = next(csv.DictReader(report(capsys, *names, "--format", "csv").out.splitlines()))
    assert [first[key] for key in ("method", "pairs", "iou", "hit")] == ["'=a|b", "5", "60.0", "60"]
    low, high = first["iou_low"], first["iou_high"]
    assert float(low) < 60 < float(high)
    row = report(capsys, *names).out.splitlines()[2]
    assert row.startswith(r"| =a\|b | ") and row.endswith(f"| 60.0 | {low}–{high} | 60% |")
    latex = report(capsys, *names, "--format", "latex").out
    assert rf"60.0 & {low}--{high} & 60 \\" in latex
    assert r"{[\textbackslash{}input\{x\}] 5\%\_\&} & " in latex


def test_the_table_covers_the_pairs_that_all_hold_and_none_has_seen(here, capsys):
    mine = load_run("runs/mine")
    save_run(replace(mine, records=(replace(mine.records[1], seen=True), *mine.records[2:])))
    out, err = report(capsys, "--format", "csv")
    assert out.splitlines()[1].startswith("theirs,3,") and ",33.3," in out
    assert "1 that not every run holds" in err and "1 that a head was trained on" in err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--names", "one"], "2 different --names"),
        (["--figure", "a.docx"], "must end in"),
        (["--figure", "a.png", "--pair", "b.jpg", "hold"], "“hold” on b.jpg is not among"),
        ([str(FORMAT_1 / "run")], "share no pair"),
    ],
)
def test_a_report_that_cannot_be_made_says_why(here, capsys, words, message):
    assert main(["report", "runs/theirs", "runs/mine", *words]) == 1
    assert message in capsys.readouterr().err


def test_the_figure_shows_the_photo_the_label_and_each_runs_map(here, capsys):
    report(capsys, "--figure", "a.png", "--pair", "c.jpg", "Hold", "--names", r"$\bad$", "mine")
    panels = np.array_split(np.asarray(Image.open("a.png").convert("RGB"), int), 4, axis=1)
    hottest = [np.abs(p - (227, 229, 157)).max(2) < 28 for p in panels[1:]]  # over any colour
    label, theirs, mine = (np.median(np.nonzero(each)[1]) / each.shape[1] for each in hottest)
    assert theirs < 0.2 and [label, mine] == pytest.approx([85 / W] * 2, abs=0.05)
    together = SideBySide.of({"theirs": load_run("runs/theirs")})
    assert [pair[0].fused.iou for pair in together.spread(2)] == [1, 0]
    assert len(together.spread(9)) == 5


def test_a_run_cannot_name_a_file_outside_it_as_a_label(here):
    saved = json.loads(Path("runs/mine/run.json").read_text())
    saved["records"][0]["label"] = "../../theirs/a/hold.png"
    put(Path("runs/mine/run.json"), saved)
    with pytest.raises(InputError, match="damaged"):
        load_run("runs/mine")
