"""The page, driven in headless Chromium."""

import errno
import json
import re
import shutil
import threading
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import urlsplit

import gradio as gr
import numpy as np
import pytest
from browsing import (
    answer,
    answer_with,
    ask,
    boxed,
    choose,
    download,
    drag,
    faint_texts,
    final_answers,
    held,
    paint,
    paste,
    phrases_in,
    redrawn,
    result_of,
    save,
    settled,
    tab,
)
from inputs.test_photos import exif
from made_results import made_crowd, made_refusal, made_result
from PIL import ExifTags, Image
from playwright.sync_api import expect, sync_playwright
from serving import drawn_photo, engine_of, from_data_url, ground, saved, served

from affordance import Grounder, ModelError, Scene
from affordance.cli import main
from affordance.datasets import load_dataset, save_case
from affordance.evaluation import load_run
from affordance.evaluation.causes import CAUSES
from affordance.evaluation.gallery import Filters, gallery_html, pair_id
from affordance.evaluation.runs import save_run
from affordance.inputs.limits import MAX_UPLOAD_BYTES
from affordance.output import figure
from affordance.ui import storage
from affordance.ui.engine import Engine
from affordance.ui.labels import Label
from affordance.ui.runs import RunIndex

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror=alert(1)> {{7*7}} ${7*7} **cut**"
PROXIED = {"extra_http_headers": {"X-Forwarded-For": "127.0.0.1"}}


def evaluate(dataset, model, out):
    assert main(["evaluate", str(dataset), "--model", str(model), "--out", str(out)]) == 0
    return load_run(out)


def made_runs(folder, model):
    """A real run of two pairs, and two runs of 5,000 that are made from it."""
    mask = np.zeros((160, 240), bool)
    mask[:20, :20] = True
    for seed, phrase in enumerate(("hold", MARKUP)):
        save_case(folder / "set", drawn_photo(seed), phrase, mask)
    (folder / "set/pairs.csv").write_text(
        (folder / "set/pairs.csv").read_text().replace(",train", ",test")
    )
    run = evaluate(folder / "set", model, folder / "runs/real")
    causes, first = list(CAUSES), run.records[0]
    for name, gains in (("earlier", {7: 0.3, 8: -0.4, 9: -0.2}), ("large", {})):
        records = [
            replace(
                first,
                mask=f"{i}.png",
                seen=False,
                affordance=("hold", "open")[i % 2],
                object=f"thing {i % 5}",
                cause=causes[i % 3] if i >= 4400 else None,
                fused=first.fused._replace(iou=1 - i / 5000 + gains.get(i - 2500, 0)),
            )
            for i in range(5000)
        ]
        shutil.copytree(run.folder, folder / "runs" / name)
        save_run(replace(run, folder=folder / "runs" / name, records=tuple(records)))


@pytest.fixture(scope="module")
def app(tiny, tiny_free, tiny_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    engine = Engine(["default", "training-free", "affordanything"])  # the last is not loaded
    engine.grounders = {"default": tiny, "training-free": tiny_free}
    engine.loaded.set()
    made_runs(folder, tiny_folder)
    with served(engine, folder, dataset=folder / "set") as url:
        yield SimpleNamespace(url=url, folder=folder, engine=engine)


@pytest.fixture(scope="module")
def visit(app):
    """Opens the page as a new visitor. Chromium can reach nothing but loopback."""
    flags = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)

        def visit(url=app.url, **options):
            page = browser.new_page(**{"viewport": {"width": 1440, "height": 1000}, **options})
            page.goto(url)
            expect(page.locator(".drop")).to_be_visible()
            return page

        yield visit


@pytest.fixture
def page(visit):
    page, faults = visit(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def photo(tmp_path):
    return saved(drawn_photo(), tmp_path / "photo.png")


@pytest.fixture
def cases(app):
    """The owner's folder, empty."""
    shutil.rmtree(app.folder / "cases", ignore_errors=True)
    return app.folder / "cases"


@pytest.fixture
def answered(page, photo):
    return answer(page, photo, "hold")


def test_a_photo_and_a_verb_give_the_librarys_answer(answered, photo, tiny):
    expect(answered.locator("#answer .legend")).to_be_visible()
    assert np.array_equal(result_of(answered)[0], tiny.ground(photo, "hold").heatmap)
    assert Image.open(download(answered, "Figure of all stages")).width > 1500


def test_ground_repeats_the_query_of_the_pages_zip(answered, photo, tiny_folder, tmp_path):
    boxed(answered)
    like = shutil.copy(download(answered, "Heatmap, mask and settings"), tmp_path / "result.zip")
    options = "--like", like, "--model", tiny_folder, "--out", tmp_path / "out"
    assert main(["ground", str(photo), *map(str, options)]) == 0
    again = json.loads((tmp_path / "out/photo_png/hold/summary.json").read_bytes())
    assert again["regions"] == result_of(answered)[1]["regions"] and again["given_boxes"]


def test_one_click_on_an_example_gives_a_result(page):
    expect(page.locator("#side")).to_be_hidden()
    page.locator(".examples button").first.click()
    expect(page.locator(".panel.final h2")).to_have_text(page.input_value("#action"))
    expect(page.locator(".examples button")).to_have_count(8)


def test_looking_starts_on_upload_and_a_provisional_answer_comes_first(page, photo, monkeypatch):
    started, finish, complete = threading.Event(), threading.Event(), Scene.complete

    def held(scene):
        started.set()
        finish.wait(60)
        return complete(scene)

    monkeypatch.setattr(Scene, "complete", held)
    page.set_input_files("#picker input", photo)
    expect(page.get_by_text("Now type an action")).to_be_visible()
    assert started.wait(30)
    ask(page, "hold")
    expect(page.locator(".panel .tag")).to_have_text("provisional")
    expect(page.locator("#notice")).to_contain_text("Finding objects")
    finish.set()
    expect(page.locator(".panel.final")).to_be_visible()
    expect(page.locator("#notice p")).to_have_count(0)


def test_a_slow_look_at_one_photo_does_not_bring_it_back(page, photo, tmp_path, monkeypatch):
    started, finish, complete = threading.Event(), threading.Event(), Scene.complete

    def first_held(scene):
        if not started.is_set():
            started.set()
            finish.wait(60)
        return complete(scene)

    monkeypatch.setattr(Scene, "complete", first_held)
    page.set_input_files("#picker input", photo)
    assert started.wait(30)
    second = saved(drawn_photo(1), tmp_path / "second.png")
    redrawn(page, lambda: page.set_input_files("#picker input", second))
    ask(page, "hold")
    expect(page.locator(".stage").first).to_be_visible()
    finish.set()
    page.wait_for_timeout(2000)
    assert page.locator(".panel.final").count() == 1


def test_a_second_action_during_the_first_look_replaces_the_first(page, photo, monkeypatch):
    finish, complete = threading.Event(), Scene.complete
    monkeypatch.setattr(Scene, "complete", lambda scene: finish.wait(60) and complete(scene))
    page.set_input_files("#picker input", photo)
    expect(page.get_by_text("Now type an action")).to_be_visible()
    asked = final_answers(monkeypatch)
    try:
        for phrase in "hold", "pour":
            ask(page, phrase)
            expect(page.locator(".panel.provisional h2")).to_have_text(phrase)
    finally:
        finish.set()
    expect(page.locator(".panel.final h2")).to_have_text("pour")
    assert asked == [((240, 160), "pour")]


def test_an_action_during_an_upload_is_asked_of_the_new_photo(answered, tmp_path, monkeypatch):
    held, asked = [], final_answers(monkeypatch)
    answered.route("**/gradio_api/upload", lambda route: held.append(route))
    answered.set_input_files("#picker input", saved(drawn_photo(1, (90, 60)), tmp_path / "2.png"))
    ask(answered, "pour")
    answered.click("#go")
    answered.wait_for_timeout(1500)
    held.pop().continue_()
    expect(answered.locator(".panel.final svg")).to_have_attribute("viewBox", "0 0 90 60")
    expect(answered.locator(".panel.final h2")).to_have_text("pour")
    assert asked == [((90, 60), "pour")]


def test_a_sentence_stays_whole_and_the_page_says_that_it_is_at_work(answered, monkeypatch):
    finish, real = threading.Event(), Scene.ground
    monkeypatch.setattr(Scene, "ground", lambda *a, **k: finish.wait(60) and real(*a, **k))
    answered.fill("#action", "To cut bread, where do I hold it?")
    answered.click("#go")
    try:
        expect(answered.locator("#notice")).to_contain_text("Finding objects")
        spinner = "line => getComputedStyle(line, '::before').animationName"
        assert answered.locator("#notice .busy").evaluate(spinner) == "turn"
        expect(answered.locator(".panel.pending h2")).to_contain_text("To cut bread")
        expect(answered.locator("#stages")).to_be_hidden()
        expect(answered.locator("#explanation")).to_have_text("The answer is on its way.")
    finally:
        finish.set()
    expect(answered.locator(".panel.final h2")).to_have_text(["To cut bread, where do I hold it?"])
    expect(answered.locator("#notice p")).to_have_count(0)


def test_thirty_objects_fit_a_phone_and_a_region_leads_to_its_object(visit, photo, monkeypatch):
    monkeypatch.setattr(Scene, "ground", lambda *_, **__: made_crowd((240, 160)))
    page = answer(visit(viewport={"width": 360, "height": 740}), photo, "cut")
    expect(page.locator("#stages .chips button")).to_have_count(30)
    page.locator(".regions button").nth(14).click()
    expect(page.locator(".regions [aria-pressed=true] b")).to_have_text("15")
    expect(page.locator("#stages .chips [aria-pressed=true]")).to_have_attribute(
        "data-object", "14"
    )
    expect(page.locator("#stages summary")).to_have_text("10 faint objects")
    expect(page.locator(".label.region")).to_have_text([str(n + 1) for n in range(20)])
    assert page.locator("#stages .chips").first.bounding_box()["height"] < 200
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.close()


def test_the_page_says_that_models_are_loading(app, visit):
    app.engine.loaded.clear()
    first = app.engine.grounders.pop("default")
    try:
        page = visit()
        expect(page.locator("#notice")).to_contain_text("oading the models")
    finally:
        app.engine.grounders["default"] = first
        app.engine.loaded.set()
    expect(page.locator("#notice p")).to_have_count(0)


def test_a_click_is_explained_down_to_a_patch(answered):
    boxed(answered)
    heatmap, summary = result_of(answered)
    x, y = summary["peak"]
    tab(answered, "Why")
    drag(answered, ((x + 0.5) / 240, (y + 0.5) / 160))
    why = answered.locator("#explanation")
    expect(why).to_contain_text(re.compile(rf"the point\s+\({x}, {y}\)"))
    expect(why.locator("tr").last).to_contain_text(f"{heatmap[y, x]:.2f}")
    why.locator("summary").click()
    bar = why.locator(".bars button").last
    name, patches = bar.get_attribute("data-patch"), summary["objects"][0]["patches"]
    (patch,) = (p for p in patches if name in (p["name"], f"{p['kind']}: {p['name']}"))
    bar.click()
    expect(why.locator(".pixels")).to_contain_text(f"score {patch['score']:.3f}")


def test_the_stages_come_in_order_and_a_patch_can_be_clicked(answered):
    boxed(answered)
    titles = [
        "Reading",
        "Detections",
        "Evenly-focused",
        "Border-focused",
        "Part patches",
        "Weights, sorted",
    ]
    titles += ["Patch weights", "Local map", "Global map", "Fusion"]
    expect(answered.locator(".stage h3")).to_contain_text(titles)
    for kind in ("even", "border"):
        answered.locator(f"img[data-kind={kind}]").click()
        expect(answered.locator("#stages .bars [aria-pressed=true]")).to_contain_text(kind)


def test_a_slider_changes_the_answer_and_reset_takes_it_back(answered, tiny):
    boxed(answered)
    before = answered.get_attribute("#answer img", "src")
    tab(answered, "Adjust")
    redrawn(answered, lambda: answered.fill("#alpha input[type=range]", "0.07"))
    redrawn(answered, lambda: answered.fill("#grid input[type=range]", "2"), "[data-kind=even]")
    answered.fill("#max_objects input[type=range]", "64")
    number = answered.locator("#border_ratio input[type=number]")
    number.fill("")
    number.press_sequentially("0.15", delay=100)  # redrawing leaves it alone meanwhile
    answered.get_by_label("border", exact=True).uncheck()
    expect(answered.locator("#stages")).not_to_contain_text("Border-focused")
    summary = result_of(answered)[1]
    assert (summary["alpha"], summary["settings"]["grid"]) == (pytest.approx(0.07), 2)
    assert (summary["settings"]["border_ratio"], summary["settings"]["max_objects"]) == (0.15, 64)
    tab(answered, "Adjust")
    answered.click("#reset")
    expect(answered.locator("#answer img")).to_have_attribute("src", before)
    expect(answered.locator("#grid input[type=range]")).to_have_value(str(tiny.settings.grid))
    expect(answered.get_by_label("border", exact=True)).to_be_checked()


def test_a_box_or_a_click_corrects_the_detector(answered, photo, tiny):
    boxed(answered)
    heatmap, summary = result_of(answered)
    assert summary["given_boxes"] == [pytest.approx([60, 32, 180, 128], abs=0.5)]
    assert heatmap[32:128, 60:180].any()
    heatmap[31:129, 59:181] = 0
    assert not heatmap.any()
    tab(answered, "Correct")
    answered.get_by_label("Remove box 1").click()
    expect(answered.locator(".final rect.given")).to_have_count(0)
    drag(answered, (0.5, 0.5))
    expect(answered.locator(".final rect.given")).to_have_count(1)
    clicked = tiny.look(photo).box_at(120, 80)
    assert result_of(answered)[1]["given_boxes"] == [pytest.approx(clicked, abs=2)]


def test_an_object_is_switched_off_and_the_reading_overruled(answered):
    boxed(answered)
    switch = answered.get_by_role("switch")
    switch.click()
    expect(answered.locator("#answer")).to_contain_text("No object is left switched on")
    switch.click()
    expect(switch).to_be_checked()
    reading = answered.locator(".reading")
    reading.click()
    expect(answered.locator("#reading")).to_have_value(reading.inner_text())
    answered.click("#action")
    expect(answered.locator("#reading")).to_have_value("")
    for typed, read in (
        ("hold → mug: rim (blue, left)", "mug: rim"),
        ("theremin: antenna", "theremin: antenna"),
    ):
        answered.fill("#reading", typed)
        answered.press("#reading", "Enter")
        expect(reading).to_contain_text(f" {read} (overruled)")


def test_verbs_and_models_stand_side_by_side(answered, photo, tiny_free):
    ask(answered, "hold, pour")
    expect(answered.locator(".panel.final h2")).to_have_text(["hold", "pour"])
    choose(answered, "Compare with", "training-free", "#models")
    expect(answered.locator(".panel.final .tag.model")).to_have_text(
        ["trained", "training-free"] * 2
    )
    answered.locator(".panel .frame").last.click()
    expect(answered.locator("#stages h2")).to_contain_text("pour")
    assert np.array_equal(result_of(answered)[0], tiny_free.ground(photo, "pour").heatmap)


def test_a_painted_case_is_evaluated(page, photo, cases, tiny_folder, tmp_path):
    answer(page, photo, MARKUP)
    expect(page.locator(".panel h2")).to_have_text(MARKUP)
    tab(page, "Keep")
    save(page, "Nothing is painted")
    drag(page, (0.1, 0.9), (0.9, 0.9))
    page.get_by_role("button", name="Undo").click()
    drag(page, (0.25, 0.25), (0.75, 0.25))
    save(page, f"Saved “{MARKUP}”")
    (pair,) = load_dataset(cases).pairs("all")
    assert pair.label()[40, 60:180].all() and not pair.label()[50:].any()
    assert np.array_equal(Image.open(pair.photo), drawn_photo())
    (record,) = evaluate(cases, tiny_folder, tmp_path / "run").records
    assert record.affordance == MARKUP


def test_a_case_that_fails_to_save_says_so(answered, cases, monkeypatch):
    def full(*case):
        raise OSError(errno.ENOSPC, "No space left on device", str(cases))

    paint(answered, (0.5, 0.5))
    save(answered, "Saved")
    paint(answered, (0.2, 0.2))
    with monkeypatch.context() as patch:
        patch.setattr("affordance.ui.cases.save_case", full)
        save(answered, "Not saved: No space left on device")
        patch.setattr("affordance.ui.cases.save_case", lambda *case: 1 / 0)
        save(answered, "That failed")
    full_queue = {"detail": "Queue is full."}
    answered.route("**/page_slow", lambda route: route.fulfill(status=503, json=full_queue))
    save(answered, "The server is busy")
    answered.unroute("**/page_slow")
    save(answered, "row 3")


def test_a_case_is_saved_once(answered, cases):
    paint(answered, (0.5, 0.5))
    answered.get_by_role("button", name="Save the case").dblclick()
    expect(answered.locator("#status")).to_contain_text("Saved “hold”")
    save(answered, "already saved")
    assert phrases_in(cases) == ["hold"]
    shutil.rmtree(cases)
    save(answered, "Saved “hold”")
    assert phrases_in(cases) == ["hold"]


def test_a_case_keeps_the_phrase_that_it_was_painted_for(answered, cases):
    paint(answered, (0.5, 0.5))
    waiting = []
    answered.route("**/page_quick", lambda route: waiting.append(route))
    ask(answered, "pour")
    save(answered, "Saved")
    assert waiting and phrases_in(cases) == ["hold"]


def test_strokes_stay_with_their_photo_and_action(answered, photo, tmp_path):
    strokes = answered.locator(".panel.focused polyline")
    paint(answered, (0.5, 0.5))
    paint(answered, (0.2, 0.2))
    ask(answered, "pour, hold")
    expect(answered.locator(".focused h2")).to_have_text("pour")
    expect(strokes).to_have_count(0)
    paint(answered, (0.5, 0.5))
    answered.locator(".panel .frame").last.click()
    expect(strokes).to_have_count(2)
    second = saved(drawn_photo(1), tmp_path / "second.png")
    redrawn(answered, lambda: answered.set_input_files("#picker input", second))
    expect(answered.locator(".panel polyline")).to_have_count(0)
    answered.set_input_files("#picker input", photo)
    expect(answered.locator(".panel polyline")).to_have_count(3)


def test_no_download_or_status_outlasts_its_photo(answered, tmp_path):
    result_of(answered)
    answered.set_input_files("#picker input", saved(drawn_photo(1, (90, 60)), tmp_path / "2.png"))
    expect(answered.locator(".panel.final svg")).to_have_attribute("viewBox", "0 0 90 60")
    expect(answered.locator("#status p, #status a")).to_have_count(0)
    assert result_of(answered)[1]["size"] == [90, 60]


def downloaded_phrases(page, button, tmp_path):
    archive = download(page, button)
    shutil.unpack_archive(archive, tmp_path / archive.name, "zip")
    return phrases_in(tmp_path / archive.name)


def test_on_a_shared_server_each_visitor_keeps_their_own_cases(visit, photo, tmp_path):
    first, second = visit(**PROXIED), visit(**PROXIED)
    for page, phrase in ((first, "hold"), (second, "open")):
        paint(answer(page, photo, phrase), (0.5, 0.5))
        assert downloaded_phrases(page, "Save the case", tmp_path) == [phrase]
    first.reload()
    ask(first, "pour")
    expect(first.locator(".final h2")).to_have_text("pour")
    paint(first, (0.5, 0.5))
    assert downloaded_phrases(first, "Save the case", tmp_path) == ["hold", "pour"]
    assert downloaded_phrases(second, "Your saved cases", tmp_path) == ["open"]


def test_api_calls_evict_neither_a_visitors_photo_nor_cases(
    app, visit, photo, tmp_path, monkeypatch
):
    monkeypatch.setattr(storage, "MAX_FILES", 2)
    page = answer(visit(**PROXIED), photo, "hold")
    paint(page, (0.5, 0.5))
    download(page, "Save the case")
    for _ in range(3):
        ground(app.url, photo)
    paint(page, (0.2, 0.2))
    assert downloaded_phrases(page, "Save the case", tmp_path) == ["hold", "hold"]


def test_on_zerogpu_sliders_follow_the_keyboard_and_the_quota_is_named(
    visit, tiny, photo, tmp_path
):
    trips, refusals = [], []

    def gpu(work):
        def run(*args):
            if refusals:
                raise refusals.pop()
            trips.append(None)
            return work(*args)

        return run

    with served(engine_of(gpu, default=tiny), tmp_path) as url:
        page = answer(visit(url), photo, "hold")
        boxed(page)
        tab(page, "Adjust")
        number, alpha = (
            page.locator("#alpha [type=number]"),
            page.locator(".stage", has_text="Fusion"),
        )
        number.press("Tab")  # passing through changes nothing
        page.keyboard.press("End")
        expect(alpha).to_contain_text("α = 1.00")
        number.fill("0.25")
        number.press("Enter")
        expect(alpha).to_contain_text("α = 0.25")
        assert len(trips) == 4
        refusals.append(gr.Error("Try again in 0:05:00.", title="ZeroGPU quota exceeded"))
        ask(page, "pour")
        expect(page.locator(".failed .problem")).to_have_text(
            "ZeroGPU quota exceeded: Try again in 0:05:00."
        )
        page.press("#action", "Enter")
        expect(page.locator(".final h2")).to_have_text("pour")
        page.close()


def test_the_gallery_is_filtered_paged_and_compared(app, page):
    records = load_run(app.folder / "runs/large").records
    tab(page, "Labelled set")
    gallery, cases, cause = page.locator("#gallery"), page.locator(".case"), list(CAUSES)[1]
    expect(gallery).to_contain_text("600 of 5000 unseen pairs are misses")
    expect(gallery.locator(".causes b")).to_have_text(["200"] * 3 + ["0"] * 3)
    expect(cases).to_have_count(24)
    expect(cases.first).to_have_attribute("data-pair", pair_id(records[4999]))
    page.get_by_role("button", name="Next").click()
    expect(cases.first).to_have_attribute("data-pair", pair_id(records[4975]))
    choose(page, "Compare with", "earlier")
    expect(cases).to_contain_text(["IoU 80 → 50"])
    page.get_by_role("button", name="2 unseen got better").click()
    expect(cases).to_contain_text(["IoU 10 → 50", "IoU 30 → 50"])
    # The three that changed are no misses, and are of three objects.
    expect(page.get_by_label("Cause", exact=True)).to_be_disabled()
    expect(page.locator("#filter-object option")).to_have_count(1 + 3)
    choose(page, "Verb", "hold")
    expect(page.locator("#filter-object option")).to_have_text(["any", "thing 3"])
    expect(page.locator("#filter-earlier option")).to_have_text(["nothing", "earlier"])
    choose(page, "Verb", "any")
    choose(page, "Compare with", "nothing")
    expect(cases).to_have_count(24)
    choose(page, "Verb", "hold")
    expect(gallery).to_contain_text("300 of 2500")
    choose(page, "Object", "thing 0")
    expect(gallery).to_contain_text("60 of 500")
    gallery.locator(".causes button", has_text=cause).click()
    expect(cases).to_contain_text([cause] * 20)
    expect(cases).to_have_count(20)


def test_the_gallery_reports_seen_pairs_apart(app, tmp_path):
    real = load_run(app.folder / "runs/real")
    first = real.records[0]
    for name, pairs in {
        "before": [(0.2, False), (0.1, False), (0.1, False)],
        "mixed": [(0.1, True), (0.9, True), (0.3, False)],
        "taught": [(0.9, True)] * 3,
    }.items():
        records = [
            replace(first, mask=str(i), fused=first.fused._replace(iou=iou), seen=seen, cause=None)
            for i, (iou, seen) in enumerate(pairs)
        ]
        shutil.copytree(real.folder, tmp_path / name)
        save_run(replace(real, folder=tmp_path / name, records=tuple(records)))
    runs = RunIndex(None, [tmp_path / name for name in ("before", "mixed", "taught")])

    def text(name, earlier=None):
        html = gallery_html(runs[name], name, earlier and runs[earlier], Filters(show="better"))
        return " ".join(re.sub("<[^>]+>", " ", html).split())

    assert text("mixed").startswith("0 of 1 unseen pair is a miss IoU 30.0")
    assert "0 of 2 seen pairs are misses: IoU 50.0" in text("mixed")
    assert re.search("IoU 30 .*Seen in training .*IoU 10 .*IoU 90", text("mixed"))
    assert text("taught").startswith("No unseen pairs")
    assert "Seen" not in text("before")
    compared = text("mixed", "before")
    assert "IoU +20.0 on 1 unseen pair " in compared and "+35.0 on 2 seen pairs" in compared
    assert re.search("1 unseen and 1 seen got better .*→ 30 .*Seen in training .*→ 90", compared)
    compared = text("before", "taught")
    assert "no unseen pairs: one of the heads" in compared and "3 seen got worse" in compared


def test_a_case_opens_in_the_single_photo_view(app, page, tiny):
    tab(page, "Labelled set")
    expect(page.locator(".case")).to_have_count(24)
    choose(page, "Run", "real")
    page.locator(".case", has_text=MARKUP).click()
    expect(page.locator(".panel.final h2")).to_have_text(MARKUP)
    expect(page.locator(".remarks")).to_contain_text("The label is outlined in cyan. In the run")
    expect(page.locator("#action")).to_have_value(MARKUP)
    assert np.array_equal(result_of(page)[0], tiny.ground(drawn_photo(1), MARKUP).heatmap)
    choose(page, "Compare with", "training-free", "#models")
    own, other = page.locator(".remarks").all()
    expect(own).to_contain_text("In the run “real”: IoU")
    expect(other).to_contain_text(re.compile(r"This heatmap's IoU is \d+. It is not the answer of"))


@pytest.mark.parametrize("tag", [3, 6])
def test_a_label_on_a_photos_stored_pixels_is_outlined_upright(app, tiny_folder, tmp_path, tag):
    """The sideways photo's mask shows how the other's was drawn."""
    stored = np.zeros((160, 240), bool)
    stored[:40, :60] = True
    Image.fromarray(stored).save(tmp_path / "mask.png")
    for number in 3, 6:
        saved(drawn_photo(), tmp_path / f"{number}.jpg", exif=exif(number))
    rows = f"image,affordance,mask\n{tag}.jpg,hold,mask.png\n{9 - tag}.jpg,hold,mask.png"
    (tmp_path / "pairs.csv").write_text(rows)
    run = evaluate(tmp_path, tiny_folder, tmp_path / "run")
    label = Label.of(run, run.records[0], app.engine.open(run.photo(run.records[0])).size)
    assert np.array_equal(label.mask, np.rot90(stored, {3: 2, 6: -1}[tag]))


def test_the_gallery_shows_no_path_of_the_servers(app, page):
    run = load_run(app.folder / "runs/real")
    moved = replace(run.records[0], image=str(app.folder / "else where/gone.png"))
    shutil.copytree(run.folder, folder := app.folder / "runs/moved")
    try:
        save_run(replace(run, folder=folder, records=(moved,)))
        shutil.rmtree(folder / "pictures")
        tab(page, "Labelled set")
        expect(page.locator(".case")).to_contain_text("The picture is missing")
        page.locator(".case").click()
        expect(page.locator("#notice")).to_contain_text("“gone.png” does not exist")
        expect(page.locator(".case")).to_be_visible()
        assert str(app.folder) not in page.content()
        (folder / "run.json").write_text("{")
        tab(page, "Labelled set")
        expect(page.get_by_label("Run", exact=True)).to_have_value("large")
    finally:
        shutil.rmtree(folder)


def real_uploads(folder):
    """(file, how it should look). Each has other colours than the one before."""
    photos = map(drawn_photo, range(100))
    for name in ("a.jpg", "b.webp", "c.tiff", "d.bmp", "e.avif", "IMG 1.HEIC", "写真 ü.PNG"):
        yield saved(photo := next(photos), folder / name), photo
    yield saved(photo := next(photos), folder / "wrong.txt", format="PNG"), photo
    for name in ("frames.gif", "frames.mpo"):
        more = {"save_all": True, "append_images": [next(photos)]}
        yield saved(photo := next(photos), folder / name, **more), photo
    yield saved((photo := next(photos)).convert("CMYK"), folder / "print.jpg"), photo
    yield saved((photo := next(photos)).quantize(), folder / "palette.png"), photo
    grey = next(photos).convert("L")
    yield saved(Image.fromarray(np.uint16(grey) * 257), folder / "deep.png"), grey.convert("RGB")
    pixels = np.array((photo := next(photos)).convert("RGBA"))
    pixels[(pixels == 255).all(2)] = 0  # the white disc becomes transparent black
    yield saved(Image.fromarray(pixels), folder / "clear.png"), photo
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N"
    turned = (photo := next(photos)).transpose(Image.Transpose.ROTATE_90)
    yield saved(turned, folder / "phone.jpg", exif=exif), photo


def test_photos_as_people_upload_them_look_like_the_clean_one(page, photo, tmp_path):
    page.set_input_files("#picker input", saved(drawn_photo(99), photo))
    for path, clean in real_uploads(tmp_path):
        seen = redrawn(page, lambda path=path: page.set_input_files("#picker input", path))
        assert seen.size == clean.size and not seen.getexif(), path.name
        assert np.abs(np.int16(seen) - clean).mean() < 4, path.name


def test_a_photo_is_pasted_or_taken_with_the_webcam(page, photo):
    assert not paste(page, photo, "hold the cup"), "a word processor's text, with its picture"
    assert paste(page, photo) and paste(page, photo, "/home/me/image.png")
    assert from_data_url(page.get_attribute("#answer img", "src")).size == (240, 160)
    page.get_by_role("button", name="Webcam").click()
    page.wait_for_function("document.querySelector('video').videoWidth > 0")
    assert redrawn(page, page.get_by_role("button", name="Take the photo").click).width > 240


def test_a_refusal_is_one_sentence_and_the_page_keeps_working(page, photo, tmp_path):
    notice = page.locator("#notice")
    ask(page, "hold")
    expect(notice).to_contain_text("Add a photo first")
    for content, sentence in (
        (b"", "is empty"),
        (b"plain text", "not an image"),
        (photo.read_bytes()[:300], "cut short"),
        (b"P6 20000 20000 255 ", "too large"),
        (bytes(MAX_UPLOAD_BYTES + 1), "larger than 50 MB"),
    ):
        (tmp_path / "bad.png").write_bytes(content)
        page.set_input_files("#picker input", tmp_path / "bad.png")
        expect(notice).to_contain_text(sentence)
    answer(page, photo, "hold")
    for phrase, sentence in (
        (" ?! ", "in words"),
        ("a" * 201, "201"),
        ("cut, hold, pour, open, sit, stir, push, pull, lift", "9"),
    ):
        ask(page, phrase)
        expect(notice).to_contain_text(sentence)
    ask(page, "open")
    expect(page.locator(".panel.final h2")).to_have_text("open")
    expect(notice.locator("p")).to_have_count(0)


def test_the_page_fits_a_phone(visit, photo):
    page = answer(visit(viewport={"width": 360, "height": 740}), photo, "hold")
    frame = page.locator(".panel .frame").bounding_box()
    assert frame["width"] > 320 and frame["y"] + frame["height"] < 740
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_adjust_shows_the_models_own_settings_and_the_number_that_is_used(page, photo, tiny):
    page.set_input_files("#picker input", photo)
    tab(page, "Adjust")
    for name in ("temperature", "grid", "border_ratio", "max_objects", "mask_threshold"):
        own = f"{getattr(tiny.settings, name):g}"
        expect(page.locator(f"#{name} [type=number]")).to_have_value(own)
    ask(page, "hold")
    typed = {
        "grid": ("9", 6),
        "max_objects": ("2.4", 2),
        "temperature": ("5", 5),
        "alpha": ("-1", 0),
    }
    for name, (text, _) in typed.items():
        page.fill(f"#{name} [type=number]", text)
        page.keyboard.press("Enter")
    settled(page)
    used = result_of(page)[1]["settings"]
    for name, (_, number) in typed.items():
        assert float(page.input_value(f"#{name} [type=number]")) == used[name] == number
    page.get_by_role("radio", name="training-free").check()
    expect(page.locator("#grid [type=number]")).to_have_value(str(tiny.settings.grid))


def test_a_slider_or_a_click_runs_no_model(answered, tiny, monkeypatch):
    boxed(answered)
    monkeypatch.setattr("torch.nn.Module.__call__", lambda *_, **__: 1 / 0)
    asked = final_answers(monkeypatch)
    tab(answered, "Adjust")
    redrawn(answered, lambda: answered.fill("#alpha [type=range]", "0.5"))
    redrawn(answered, lambda: answered.fill("#opacity [type=range]", "0.3"))
    drag(answered, (0.5, 0.5))
    expect(answered.locator(".final .point")).to_be_visible()
    settled(answered)
    assert len(asked) == 1


def test_the_overlay_keeps_the_colours_and_why_leads_with_a_sentence(page, photo, monkeypatch):
    answer_with(monkeypatch, result := made_result((240, 160), preview=drawn_photo()))
    answer(page, photo, "cut")
    picture = from_data_url(page.get_attribute("#answer img", "src"))
    assert picture.getpixel((200, 20)) == pytest.approx(drawn_photo().getpixel((200, 20)), abs=4)
    expect(page.locator(".label.region")).to_have_text("knife: blade")
    frame, (region,) = page.locator(".frame").bounding_box(), result.regions

    def middle(selector):
        box = page.locator(selector).bounding_box()
        return (box["x"] + box["width"] / 2 - frame["x"]) * 240 / frame["width"]

    assert middle(".ring") == pytest.approx(region.point[0] + 0.5, abs=0.5)
    assert middle("path.region") == pytest.approx((region.box[0] + region.box[2]) / 2, abs=1)
    expect(page.locator(".verdict")).to_have_text("The place for “cut” is the blade of the knife.")
    expect(page.locator(".candidate figcaption")).to_have_text(
        ["Chosen knife 0.90", "Runner-up box 0.30"]
    )
    expect(page.locator("#explanation .bars")).to_be_hidden()
    cell = page.locator("#stages .bars button", has_text="even: row 1, column 1")
    expect(cell.locator("b").first).to_have_text("0.75")
    drag(page, (0.85, 0.85))  # on the box, which is no part of the answer
    expect(page.locator("#explanation")).to_contain_text("This point is no part of the answer")
    settled(page)
    expect(page.locator("#stages .chips [aria-pressed=true]")).to_contain_text("knife")


def test_what_was_understood_and_what_was_ignored_are_shown(page, photo, monkeypatch):
    answer_with(monkeypatch, made_refusal())
    answer(page, photo, "quickly fill the left green bowl")
    expect(page.locator(".reading")).to_have_text("fill → bowl: inside (green, left)")
    expect(page.locator(".remarks")).to_contain_text("Words that had no effect: quickly, <b>.")
    expect(page.locator(".verdict")).to_contain_text("Not found: no green bowl; there are a blue")
    expect(page.locator("path.region")).to_have_count(0)


def test_corrections_are_marked_stay_with_their_action_and_are_cleared(page, photo, monkeypatch):
    answer_with(monkeypatch, made_result((240, 160)))
    answer(page, photo, "cut, hold, open")
    assert len({panel.bounding_box()["y"] for panel in page.locator(".frame").all()}) == 1
    tab(page, "Correct")
    expect(page.locator(".label.object:visible")).to_have_text(["knife", "box"])
    box = page.get_by_role("switch", name="box")
    box.hover()
    expect(page.locator("path.pointed")).to_have_attribute("data-object", "1")
    box.click()
    expect(page.locator(".label.off")).to_have_text("box: off")
    page.get_by_role("button", name="hold", exact=True).click()
    expect(box).to_be_checked()
    page.fill("#reading", "knife: handle")
    page.keyboard.press("Enter")
    expect(page.locator(".focused .reading")).to_contain_text("overruled")
    expect(page.locator(".panel").first.locator(".label.off")).to_be_visible()
    page.get_by_role("button", name="Clear all corrections").click()
    expect(page.locator(".label.off, .reading:has-text('overruled')")).to_have_count(0)
    expect(page.locator("#reading")).to_have_value("")


def test_the_figure_has_the_screens_scale_and_corrections(answered, monkeypatch):
    drawn = []
    monkeypatch.setattr(figure, "figure_bytes", lambda *given: drawn.append(given) or b"figure")
    boxed(answered)
    drag(answered, (0.02, 0.02), (0.2, 0.2))
    expect(answered.get_by_role("switch")).to_have_count(2)
    answered.get_by_role("switch").last.click()
    answered.fill("#reading", "mug: rim")
    answered.keyboard.press("Enter")
    expect(answered.locator(".reading")).to_contain_text("overruled")
    answered.get_by_role("switch").last.click()
    tab(answered, "Adjust")
    answered.fill("#alpha [type=range]", "0.5")
    settled(answered)
    download(answered, "Figure of all stages")
    ((_, tops, _, note, _),) = drawn
    assert tops["Heatmap"] == float(answered.locator("#answer .legend span").last.inner_text())
    for told in "overruled: mug: rim", "2 boxes given", "1 object switched off", "alpha = 0.5":
        assert told in note


def with_work_in_it(page):
    """A box, a reading, a setting, a stroke and a draft. Returns a check that all are there."""
    boxed(page)
    page.fill("#reading", "mug: rim")
    page.keyboard.press("Enter")
    tab(page, "Adjust")
    page.fill("#grid [type=range]", "2")
    settled(page)
    paint(page, (0.3, 0.3), (0.6, 0.6))
    page.fill("#action", "pou")
    picture = page.get_attribute("#answer img", "src")

    def check():
        expect(page.locator(".final img")).to_have_attribute("src", picture)
        expect(page.locator(".final :is(rect.given, polyline)")).to_have_count(2)
        expect(page.locator(".reading")).to_contain_text("mug: rim (overruled)")
        expect(page.locator("#grid [type=number]")).to_have_value("2")
        expect(page.locator(".brush")).to_be_visible()

    return check


def test_a_reload_or_a_dropped_connection_loses_nothing(answered, visit):
    check = with_work_in_it(answered)
    answered.reload()
    check()
    expect(answered.locator("#action")).to_have_value("pou")
    visit().close()  # another visitor's page is empty
    settled(answered)
    answered.context.set_offline(True)
    ask(answered, "hold, pour")
    expect(answered.locator("#notice")).to_contain_text("The server is not answering")
    answered.context.set_offline(False)
    expect(answered.locator(".final h2")).to_have_text(["hold", "pour"])
    expect(answered.locator("#notice p")).to_have_count(0)


def test_the_page_outlasts_its_server(visit, tiny, photo, tmp_path, monkeypatch):
    with ExitStack() as server:
        url = server.enter_context(served(engine_of(default=tiny), tmp_path))
        page = answer(visit(url), photo, "hold")
        check = with_work_in_it(page)
        page.reload()  # so that the photo is in the browser's store alone
        check()
        with held(monkeypatch, "ground") as started:
            ask(page, "pour")
            assert started.wait(30)
            server.close()
    expect(page.locator("#notice")).to_contain_text("this page keeps trying")
    photo.unlink()
    with served(engine_of(default=tiny), tmp_path, port=urlsplit(url).port):
        expect(page.locator(".final h2")).to_have_text("pour")
        expect(page.locator("#notice")).to_contain_text("it was sent again")
        ask(page, "hold")
        check()
        page.close()


def test_a_further_model_loads_on_first_use_and_stands_beside_ours(
    answered, tiny_preset, monkeypatch
):
    finish, outcomes = threading.Event(), [Grounder(tiny_preset("affordanything"))]
    outcomes.append(ModelError("There is no connection."))

    def load(name, **_):
        assert name == "affordanything" and finish.wait(60)
        if isinstance(outcome := outcomes.pop(), Exception):
            raise outcome
        return outcome

    monkeypatch.setattr(Grounder, "load", load)
    boxed(answered)
    answered.fill("#reading", "mug: rim")  # which the paper's method does not take
    answered.keyboard.press("Enter")
    answered.get_by_label("Compare with").select_option(label="all others")
    expect(answered.locator("#notice")).to_contain_text("oading the models")
    expect(answered.locator(".final")).to_have_count(2)
    finish.set()
    expect(answered.locator(".failed .problem")).to_have_text("There is no connection.")
    answered.press("#action", "Enter")
    expect(answered.locator(".final .model")).to_have_text(
        ["trained", "training-free", "affordanything"]
    )
    answered.locator(".panel h2 button").last.click()
    titles = ["Detections", "Evenly-focused", "Border-focused", "Weights, sorted"]
    expect(answered.locator("#stages h2")).to_contain_text("affordanything")
    expect(answered.locator(".stage h3")).to_contain_text([*titles, "Local", "Global", "Fusion"])
    expect(answered.locator("#stages")).not_to_contain_text(re.compile("Reading|Part patches"))


def test_the_gallery_keeps_its_place(page):
    tab(page, "Labelled set")
    choose(page, "Run", "large")
    choose(page, "Verb", "open")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#gallery nav")).to_contain_text("Page 2")
    last = page.locator(".case").last
    last.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    last.click()
    expect(page.locator(".final h2")).to_have_text("open")
    for back in page.go_back, page.reload:
        back()
        expect(page.locator("#gallery nav")).to_contain_text("Page 2")
        expect(page.get_by_label("Verb", exact=True)).to_have_value("open")
        page.wait_for_function("top => top > 0 && scrollY == top", arg=top)


def test_a_card_of_a_replaced_run_opens_its_own_pair_or_none(app, page):
    run = load_run(app.folder / "runs/real")
    shutil.copytree(run.folder, folder := app.folder / "runs/replaced")
    try:
        tab(page, "Labelled set")
        choose(page, "Run", "replaced")
        kept, gone = sorted(run.records, key=lambda record: record.affordance == "hold")
        save_run(replace(run, folder=folder, records=(kept, replace(gone, mask="other.png"))))
        page.locator(f"[data-pair='{pair_id(gone)}']").click()
        expect(page.locator("#notice")).to_contain_text("holds this pair no more")
        page.locator(f"[data-pair='{pair_id(kept)}']").click()
        expect(page.locator(".final h2")).to_have_text(MARKUP)
    finally:
        shutil.rmtree(folder)


def test_a_comparisons_counts_follow_the_cause(app, page):
    run, causes = load_run(app.folder / "runs/real"), list(CAUSES)
    first, folders = run.records[0], [app.folder / "runs" / name for name in ("old", "new")]
    try:
        for folder, iou in zip(folders, (0.2, 0.1), strict=True):
            scores = first.fused._replace(iou=iou)
            records = [
                replace(first, mask=f"m{i}", fused=scores, seen=False, cause=causes[i // 2])
                for i in range(3)
            ]
            save_run(replace(run, folder=folder, records=tuple(records)))
        tab(page, "Labelled set")
        choose(page, "Run", "new")
        choose(page, "Compare with", "old")
        expect(page.get_by_role("button", name="3 unseen got worse")).to_be_visible()
        choose(page, "Cause", causes[1])
        expect(page.get_by_role("button", name="1 unseen got worse")).to_be_visible()
        expect(page.locator("#gallery")).to_contain_text("on 1 unseen pair (interval")
        expect(page.locator(".causes button:enabled")).to_have_count(2)
    finally:
        for folder in folders:
            shutil.rmtree(folder)


def test_the_page_works_by_keyboard(page, monkeypatch):
    answer_with(monkeypatch, made_crowd((741, 500), count=3))

    def reach(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return page.locator(":focus")
        raise AssertionError(f"Tab does not lead to {selector}")

    reach("#compared")
    page.keyboard.press("Tab")
    expect(page.locator("select:open")).to_have_count(0)
    reach(".examples button").press("Enter")
    expect(page.locator(".stage").first).to_be_visible()
    reach(".frame").press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator("#explanation")).to_contain_text("(385, 250)")
    tabs = reach("#side [role=tab]")
    region = reach(".regions button:nth-child(2)")
    region.press("Enter")
    expect(region).to_have_attribute("aria-pressed", "true")  # and it has kept the focus
    page.get_by_role("tab", name="Why").focus()
    for name in "Adjust", "Correct":
        tabs.press("ArrowRight")
        expect(page.get_by_role("tabpanel", name=name)).to_be_visible()
    page.focus(".frame")
    page.keyboard.down("Shift")
    for key in "ArrowRight", "ArrowDown":
        page.keyboard.press(key)
    page.keyboard.up("Shift")
    expect(page.get_by_label("Remove box 1")).to_contain_text("385, 250, 400, 260")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_contrast(visit, photo, scheme, monkeypatch):
    answer_with(monkeypatch, made_result((240, 160)))
    page = visit(color_scheme=scheme)
    page.get_by_role("button", name="Webcam").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    assert not faint_texts(page)
    page.keyboard.press("Escape")
    answer(page, photo, "cut, hold")
    for name in "Why", "Adjust", "Correct", "Keep", "Labelled set":
        tab(page, name)
        settled(page)
        assert not faint_texts(page), name
    expect(page.locator(".case").first).to_be_visible()
    page.close()
