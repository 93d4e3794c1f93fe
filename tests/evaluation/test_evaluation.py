"""Runs: scored by a model whose answers are known, then saved, compared and shown."""

import csv
import json
import shutil
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from made_results import made_object, made_result
from mishaps import full_disk, hidden, killed_at
from PIL import Image
from playwright.sync_api import sync_playwright

from affordance import InputError
from affordance.datasets import load_dataset, save_case
from affordance.drawing.maps import heat_over
from affordance.evaluation import Run, find_runs, gallery, load_run, summary
from affordance.evaluation.comparison import compare_runs
from affordance.evaluation.runs import save_run
from affordance.evaluation.scoring import score_queries
from affordance.geometry import Frame

SIZE = (224, 224)
A, B, C, D = (np.tile(np.arange(224) // 56 == n, (224, 1)) for n in range(4))
MARKUP = "=<img src=x onerror=alert(1)> cut"
LABELS = [(0, "cut", A), (1, MARKUP, C), (0, "hold", B), (0, "slice", A)]
ANSWERS = {"cut": A, "hold": B, "slice": A | B, MARKUP: D, "ride": D}


def evaluated(data, folder, answers=ANSWERS, looked=None, seen=(False, False)):
    """The global branch alone answers. One object is detected, which covers stripes A and B.

    `seen` is what the head says of each of the two photos.
    """

    def ground(verb):
        heat, objects = answers[verb].astype("f4"), (made_object(Frame(SIZE), A | B),)
        maps = {"coarse_global": heat, "coarse_local": (A | B).astype("f4")}
        return made_result(SIZE, alpha=1, objects=objects, found=verb != "ride", **maps)

    def look(path):
        if looked is not None:
            looked.append(path)
        return SimpleNamespace(ground=ground, preview=Image.open(path))

    def has_seen(photo):
        return seen[photo.convert("L").getpixel((0, 0))]

    dataset = load_dataset(data)
    queries = dataset.pairs("test") + dataset.absent("test")
    outcome = score_queries(look, has_seen, queries, data, folder)
    run = Run(folder, "/home/me/head", "default", None, {"grid": 3}, data, None, "test", *outcome)
    save_run(run)
    return run


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    pairs = [save_case(folder, Image.new("L", SIZE, n), verb, mask) for n, verb, mask in LABELS]
    shutil.copy(pairs[0].photo, folder / "copy.png")
    (folder / "absent.csv").write_text("image,affordance\ncopy.png,ride\ncopy.png,hold\n")
    return folder


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    return evaluated(data, tmp_path_factory.mktemp("runs") / "first")


def cells(table):
    return {name: rest for name, *rest in table.rows}


def test_each_pair_is_scored_in_the_tables_order(run):
    assert [(r.affordance, r.fused.iou, r.local.iou, r.coverage, r.cause) for r in run.records] == [
        ("cut", 1, 0.5, 1, None),
        (MARKUP, 0, 0, 0, "mask misses the part"),
        ("hold", 1, 0.5, 1, None),
        ("slice", 0.5, 0.5, 1, None),
    ]
    assert [record.affordance for record in run.worst_first()[:2]] == [MARKUP, "slice"]


def test_a_photo_is_looked_at_once_even_under_two_names(data, tmp_path):
    evaluated(data, tmp_path, looked=(looked := []))
    assert len(looked) == 2


def test_the_tables_give_the_figures_worked_by_hand(run):
    overall, stages = cells(summary.overall(run)), cells(summary.stages(run))
    assert overall["fused"][3:5] == overall["global alone"][3:5] == ["62.5", "62.5%"]
    assert overall["local alone"][3:5] == ["37.5", "37.5%"]
    assert overall["centre Gaussian"][4] == "25.0%"  # its peak straddles stripes B and C
    assert cells(summary.breakdowns(run)["verb"])["slice"][:6] == [
        "1",
        "0.693",
        "0.500",
        "1.000",
        "50.0",
        "50.0%",
    ]
    assert stages["mean alpha"][0] == "1.00"
    assert stages["one object's mask covers half the label"] == ["75.0%", "3 of 4"]
    assert stages["found, of labelled pairs"] == ["100.0%", "4 of 4"]
    assert stages["not found, of absent pairs"] == ["50.0%", "1 of 2"]
    assert cells(summary.misses(run))["mask misses the part"] == ["1", "100%"]


def test_a_contrast_needs_different_parts_and_both_maps_right(run):
    """Cut and slice share a part. Hold's map prefers its own part, but slice's is flat on both."""
    assert run.contrasts == (True, False)


def test_a_run_reads_back_as_it_was_saved(run):
    assert load_run(run.folder) == load_run(run.folder / "run.json") == run
    assert json.loads((run.folder / "run.json").read_text()).keys() >= {"side", "couples"}
    assert all(run.photo(record).is_file() for record in run.records)
    with (run.folder / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["affordance"], row["fused_iou"]) for row in rows[:2]] == [
        ("cut", "1.0"),
        (f"'{MARKUP}", "0.0"),
    ]


def test_a_picture_shows_the_heat_and_the_labels_outline(run):
    picture = np.asarray(Image.open(run.picture(run.records[1])), int)[100]
    assert picture[200].sum() > picture[30].sum() + 200
    red, green, blue = picture[112]
    assert min(green, blue) > red + 80


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 2', '"format_version": 3', "format version 3.*upgrade"),
        ('"records"', '"rec', "missing or damaged"),
        ('"picture": "', '"picture": "../', "missing or damaged"),
    ],
)
def test_a_newer_or_damaged_run_is_refused(run, tmp_path, old, new, message):
    (tmp_path / "run.json").write_text((run.folder / "run.json").read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_run(tmp_path)


def test_runs_are_found_by_their_data_set(data, tmp_path):
    ours = evaluated(data, tmp_path / "ours")
    save_run(replace(ours, folder=tmp_path / "other data", dataset=tmp_path))
    (tmp_path / "other tool").mkdir()
    (tmp_path / "other tool/run.json").write_text(json.dumps([1]))
    assert find_runs(data, tmp_path) == find_runs(data / "pairs.csv", tmp_path) == [ours.folder]


def test_an_interrupted_run_leaves_the_earlier_one_whole(data, tmp_path):
    first = evaluated(data, tmp_path)
    pictures = [first.picture(record).read_bytes() for record in first.records]
    (tmp_path / "pictures/mine.jpg").write_bytes(b"kept")
    with pytest.raises(KeyError):
        evaluated(data, tmp_path, {"cut": D, "hold": D})
    assert load_run(tmp_path) == first
    assert [first.picture(record).read_bytes() for record in first.records] == pictures
    second = evaluated(data, tmp_path, dict.fromkeys(ANSWERS, C))
    kept = {path.name for path in (tmp_path / "pictures").iterdir()}
    assert kept == {"mine.jpg", *(record.picture for record in second.records)}


def test_two_runs_give_the_pairs_that_moved_largest_first(run, data, tmp_path):
    later = evaluated(data, tmp_path, ANSWERS | {"slice": A, MARKUP: C, "hold": A | B})
    comparison = compare_runs(replace(run, records=run.records[::-1]), later)
    assert [(c.after.affordance, c.gain) for c in comparison.better] == [
        (MARKUP, 1),
        ("slice", 0.5),
    ]
    assert [(c.before.affordance, c.gain) for c in comparison.worse] == [("hold", -0.5)]
    assert "on 4 shared pairs: IoU +25.0" in summary.changes(comparison, run.name)
    with pytest.raises(InputError, match="share no pair"):
        compare_runs(replace(run, records=run.records[:1]), replace(run, records=run.records[1:]))


@pytest.mark.slow
def test_a_kill_at_any_step_leaves_the_files_of_one_run(run, tmp_path):
    old, new = (replace(run, folder=tmp_path, records=run.records[:n]) for n in (1, 2))
    left = set()
    for step in count():
        save_run(old, "1")
        assert not hidden(tmp_path)
        if not killed_at(step, save_run, new, "2"):
            break
        rows = len((tmp_path / "scores.csv").read_text().splitlines()) - 1
        left.add((len(load_run(tmp_path).records), rows, (tmp_path / "gallery.html").read_text()))
    assert left == {(1, 1, "1"), (2, 2, "2")}


def test_a_disk_that_fills_at_the_gallery_keeps_the_earlier_run(data, tmp_path):
    first = evaluated(data, tmp_path)
    scores = (tmp_path / "scores.csv").read_text()
    with full_disk(50_000), pytest.raises(OSError):
        save_run(replace(first, records=first.records[:1]), "x" * 60_000)
    assert load_run(tmp_path) == first and (tmp_path / "scores.csv").read_text() == scores
    assert all(first.picture(record).is_file() for record in first.records)


def test_seen_pairs_are_reported_apart(data, tmp_path):
    run = evaluated(data, tmp_path, seen=(True, False))
    note, (unseen, *_, seen) = summary.note(run), summary.overview(load_run(tmp_path))
    assert "counted apart" in note and "unknown" not in note
    assert (unseen.header[0], cells(unseen)["fused"][3]) == ("1 unseen pair", "0.0")
    assert (seen.header[0], cells(seen)["fused"][3]) == ("3 seen pairs", "83.3")
    assert list(cells(summary.breakdowns(summary.headline(run))["verb"])) == [MARKUP]
    assert run.contrasts == ()
    with (tmp_path / "scores.csv").open(encoding="utf-8", newline="") as file:
        assert [row["seen"] for row in csv.DictReader(file)] == ["True", "False", "True", "True"]


def test_the_gallery_puts_seen_pairs_last_even_if_they_are_worse(data, tmp_path):
    html = gallery.report_html(evaluated(data, tmp_path, seen=(False, True)))
    unseen, seen = html.split("<h3>Seen in training</h3>")
    assert (unseen.count("<figure"), seen.count("<figure")) == (3, 1)
    assert unseen.index("3 unseen pairs") < unseen.index("1 seen pair")


@pytest.mark.parametrize(
    ("seen", "said", "title"),
    [
        ((True, True), "There are no unseen pairs", "4 seen pairs"),
        ((None, None), "For 4 of 4 pairs it is unknown", "4 pairs"),
        ((True, None), "For 1 of 4 pairs it is unknown", "1 pair"),
    ],
)
def test_the_headline_says_when_no_pair_is_known_to_be_unseen(data, tmp_path, seen, said, title):
    run = evaluated(data, tmp_path, seen=seen)
    note, tables = summary.note(run), summary.overview(run)
    assert said in note and said in gallery.report_html(run) and tables[0].header[0] == title


@pytest.mark.parametrize("which", ["before", "after"])
def test_a_pair_that_either_head_has_seen_did_not_get_better(data, tmp_path, which):
    seen = {"before": (False, None), "after": (False, False)} | {which: (False, True)}
    before = evaluated(data, tmp_path / "a", seen=seen["before"])
    after = evaluated(data, tmp_path / "b", ANSWERS | {"slice": A, MARKUP: C}, seen=seen["after"])
    comparison = compare_runs(before, after)
    assert [change.after.affordance for change in comparison.better] == ["slice"]
    text = summary.changes(comparison, "a")
    assert "on 3 shared pairs: IoU +16.7" in text and "on 1 seen pair: IoU +100.0" in text


def test_a_comparison_says_when_all_pairs_are_seen_or_unknown(run, data, tmp_path):
    tuned = evaluated(data, tmp_path / "a", ANSWERS | {"slice": A}, seen=(True, True))
    text = summary.changes(compare_runs(run, tuned), "first")
    assert "no unseen pairs" in text and "better" not in text and "shared" not in text
    older = evaluated(data, tmp_path / "b", seen=(None, False))
    assert "For 3 of 4 pairs it is unknown" in summary.changes(compare_runs(older, run), "b")


def test_two_classes_of_one_mask_are_two_pairs(run):
    twins = tuple(replace(run.records[0], class_id=n, fused=run.records[n].fused) for n in (1, 2))
    both = replace(run, records=twins)
    comparison = compare_runs(both, both)
    assert (comparison.shared, comparison.better, comparison.worse) == (2, [], [])


@pytest.mark.parametrize(("checkpoint", "seen"), [("ab12", None), (None, False)])
def test_a_run_of_format_version_1_opens(run, tmp_path, checkpoint, seen):
    saved = json.loads((run.folder / "run.json").read_text())
    for record in saved["records"]:
        del record["seen"], record["peak_hit"], record["kind"], record["class_id"]
        del record["exif_orientation"]
    saved |= {"format_version": 1, "checkpoint": checkpoint}
    (shutil.copytree(run.folder, tmp_path / "old") / "run.json").write_text(json.dumps(saved))
    old = load_run(tmp_path / "old")
    unknown = {"seen": seen, "peak_hit": None, "class_id": None}
    assert old.records == tuple(replace(each, **unknown) for each in run.records)
    assert cells(summary.overall(old))["fused"][3:6] == ["62.5", "62.5%", "unknown"]
    assert compare_runs(old, run).shared == gallery.report_html(old).count("<figure") == 4


def scored_alone(folder, rows, result):
    """Of a table with these rows, on one black photo, by a model that always gives `result`."""
    Image.new("L", result.frame.size).save(folder / "photo.png")
    (folder / "pairs.csv").write_text("\n".join(["image,affordance,mask,kind", *rows]))
    scene = SimpleNamespace(ground=lambda _: result, preview=result.preview)
    pairs = load_dataset(folder).pairs("test")
    outcome = score_queries(lambda _: scene, lambda _: False, pairs, folder, folder)
    return Run(folder, "default", "default", None, {}, folder, None, "test", *outcome)


def test_the_hit_at_full_size_is_exact_to_the_pixel_and_given_by_kind(tmp_path):
    result = made_result((1800, 900))
    x, y = result.peak
    for name, left in ("on", x), ("beside", x + 1):
        mask = np.zeros((900, 1800), bool)
        mask[y - 40 : y + 40, left : left + 80] = True
        Image.fromarray(mask).save(tmp_path / f"{name}.png")
    kinds = [("on", "Need"), ("beside", "need"), ("on", "part"), ("beside", "")]
    run = scored_alone(tmp_path, [f"photo.png,cut,{name}.png,{k}" for name, k in kinds], result)
    assert [record.peak_hit for record in run.records] == [True, False, True, False]
    assert cells(summary.overall(run))["fused"][5] == "50.0%"
    by_kind = {
        name: (row[0], row[6]) for name, row in cells(summary.breakdowns(run)["kind"]).items()
    }
    assert by_kind == {"need": ("2", "50.0%"), "part": ("1", "100.0%"), "(none)": ("1", "0.0%")}
    assert "By kind" in gallery.report_html(run)


def test_the_picture_of_a_best_guess_says_so(tmp_path):
    Image.fromarray(D).save(tmp_path / "mask.png")
    rows, pictures = ["photo.png,cut,mask.png,"], []
    for found in True, False:
        run = scored_alone(tmp_path, rows, made_result(SIZE, found=found))
        pictures.append(Image.open(run.picture(run.records[0])))
    marked = heat_over(pictures[0], np.float32([[0]]), opacity=0, best_guess=True)
    plain, guess, marked = (np.asarray(each, float) for each in (*pictures, marked))
    assert np.abs(guess - marked).mean() < np.abs(guess - plain).mean() / 2
    assert list(summary.breakdowns(run)) == ["verb"]


@pytest.mark.slow
def test_the_gallery_stands_alone_filters_and_keeps_text_as_text(run, tmp_path):
    html = gallery.report_html(run)
    assert str(run.dataset.parent) not in html and "/home/me" not in html
    (tmp_path / "sent.html").write_text(html, encoding="utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "sent.html").as_uri())
        verbs = page.locator("figure:visible strong")
        assert verbs.all_inner_texts() == [MARKUP, "slice", "cut", "hold"]
        page.locator("figure").last.scroll_into_view_if_needed()
        page.wait_for_function("[...document.images].every(image => image.naturalWidth == 224)")
        assert page.locator("figure").first.evaluate("card => card.scrollWidth == card.clientWidth")
        page.get_by_label("Cause").select_option("mask misses the part")
        assert verbs.all_inner_texts() == [MARKUP]
        page.get_by_label("Cause").select_option("")
        for shown in [MARKUP], [MARKUP, "slice", "cut", "hold"]:
            page.get_by_role("button", name="mask misses the part").click()
            assert verbs.all_inner_texts() == shown
        page.get_by_label("Verb").select_option("hold")
        assert verbs.all_inner_texts() == ["hold"] and page.inner_text("output") == "1 pair"
        assert [url for url in requests if not url.startswith("data:")] == [page.url]


def test_a_gallery_that_is_cut_short_says_so(run, monkeypatch):
    monkeypatch.setattr(gallery, "MAX_CARDS", 2)
    html = gallery.report_html(run)
    assert html.count("<figure") == 2 and "the worst of 4" in html
