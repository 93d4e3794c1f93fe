"""The page's parts that need no browser."""

import io
import os
import pickle
import re
import sys
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import gradio as gr
import numpy as np
import pytest
import torch
from made_results import made_crowd, made_refusal, made_result
from serving import drawn_photo, engine_of, from_data_url, saved

from affordance import Grounder, InputError, ModelError, Scene
from affordance.language.intent import WHOLE
from affordance.output.wording import part_name
from affordance.result import Reading
from affordance.ui import answer, launch, server, stages, storage
from affordance.ui import explain as why
from affordance.ui.answers import Answered, Answers, PageAnswer
from affordance.ui.cases import painted
from affordance.ui.engine import Engine, GroundingRequest, OpenedPhoto
from affordance.ui.examples import find_examples
from affordance.ui.messages import error_message
from affordance.ui.selection import explain, runner_up, select
from affordance.ui.storage import ExpiringCache, Storage
from affordance.ui.visit import Look, Visit

CUT, HOLD = GroundingRequest("default", "cut"), GroundingRequest("default", "hold")


@pytest.fixture
def path(tmp_path):
    return saved(drawn_photo(), tmp_path / "photo.png")


@pytest.fixture
def steps(monkeypatch):
    """The names of the costly steps, as they are taken."""
    taken = []
    for owner, name in ((Grounder, "glance"), (Scene, "complete")):

        def counted(*args, name=name, step=getattr(owner, name)):  # noqa: B008
            taken.append(name)
            return step(*args)

        monkeypatch.setattr(owner, name, counted)
    return taken


class NoTensors(pickle.Pickler):
    def reducer_override(self, value):
        assert not isinstance(value, torch.Tensor), "multiprocessing would put it in /dev/shm"
        return NotImplemented


def through_pickle(work):
    """ZeroGPU's boundary: nothing but pickles goes in or comes out."""

    def sent(value):
        NoTensors(pipe := io.BytesIO()).dump(value)
        return pickle.loads(pipe.getvalue())

    return lambda *args: sent(work(*sent(args)))


def test_a_photo_is_looked_at_once_and_before_the_verb(tiny, path, steps):
    engine = engine_of(default=tiny)
    photo = engine.open(path)
    assert engine.guess(photo, CUT) is None
    engine.look_further(photo, "default")
    assert engine.guess(photo, CUT).provisional and steps == ["glance"]
    engine.look_further(photo, "default")
    assert steps == ["glance", "complete"]
    assert not any(result.provisional for result in engine.answer(photo, [CUT, HOLD]).values())
    assert steps == ["glance", "complete"]


def test_on_zerogpu_a_second_verb_reuses_the_photos_work(tiny, path, steps):
    engine = engine_of(through_pickle, default=tiny)
    photo = engine.open(path)
    answers = Answers(engine)
    assert not answers.waiting_for(answers.known(Visit(), photo)), "no quota is spent ahead"
    engine.answer(photo, [CUT])
    second = engine.answer(photo, [HOLD])[HOLD]
    assert steps == ["glance", "complete"]
    box = engine.box_at(photo, "default", 120, 80)
    scene = tiny.look(path)
    assert np.array_equal(second.heatmap, scene.ground("hold").heatmap)
    assert box == scene.box_at(120, 80)


def test_on_zerogpu_an_error_keeps_its_sentence_and_the_photos_work(tiny, path, steps):
    def losing_messages(work):
        def run(*args):
            try:
                return through_pickle(work)(*args)
            except Exception as error:
                raise RuntimeError(type(error).__name__) from None

        return run

    engine = engine_of(losing_messages, default=tiny)
    photo = engine.open(path)
    with pytest.raises(InputError, match="lies outside the photo"):
        engine.answer(photo, [replace(CUT, boxes=((500, 500, 600, 600),))])
    engine.answer(photo, [CUT])
    assert steps == ["glance", "complete"]


@pytest.mark.parametrize(
    ("zero", "order"), [("true", ["decorate", "all", "serve"]), ("", ["serve", "first"])]
)
def test_launch_follows_the_environment(zero, order, monkeypatch):
    events, engines = [], []

    @contextmanager
    def serving(engine, *options):
        events.append("serve")
        engines.append(engine)
        yield SimpleNamespace(block_thread=lambda: None)

    spaces = SimpleNamespace(GPU=lambda duration: lambda work: events.append("decorate") or work)
    monkeypatch.setitem(sys.modules, "spaces", spaces)
    monkeypatch.setattr(server, "serving", serving)
    monkeypatch.setattr(
        Engine,
        "load",
        lambda _, device, first_only=False: events.append("first" if first_only else "all"),
    )
    monkeypatch.setenv("SPACES_ZERO_GPU", zero)
    monkeypatch.setenv("AFFORDANCE_MODEL", "heads/mine")
    launch()
    assert events == order
    assert engines[0].names == ("heads/mine", "training-free", "affordanything", "affordanything+")


def test_own_objects_reach_every_model_that_has_a_parts_table(monkeypatch):
    monkeypatch.setattr(Grounder, "load", lambda source, device, objects: objects)
    engine = Engine(["default", "heads/mine", "affordanything"], objects="lab")
    engine.load("cpu", first_only=True)
    assert engine.grounders == {"default": "lab"}
    for name in engine.names:
        engine.wait_for(name)
    assert list(engine.grounders.values()) == ["lab", "lab", None]


def test_progress_counts_what_is_downloaded(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    blobs = tmp_path / "models--a--b" / "blobs"
    blobs.mkdir(parents=True)
    (blobs / "old").write_bytes(bytes(1_000_000))
    engine = Engine(["default"])
    assert engine.progress() == "Loading the models…"
    (blobs / "new.incomplete").write_bytes(bytes(3_000_000))
    assert "3 MB" in engine.progress()


def answered_with(*results):
    photo = OpenedPhoto("photo.png", results[0].frame.size, results[0].preview, "key", "digest")
    answers = [PageAnswer(GroundingRequest("default", r.phrase), r.phrase, {}, r) for r in results]
    return Answered(Visit(text=results[0].phrase), photo, ["default"], answers)


def shown(*results):
    return answer.draw(answered_with(*results))


def text_of(html):
    return " ".join(re.sub("<[^>]+>", " ", html).split())


@pytest.mark.parametrize("found", [True, False])
@pytest.mark.parametrize("detected", [True, False])
def test_not_found_and_not_detected_are_two_statements(found, detected):
    html = shown(made_result(found=found, **({} if detected else {"objects": ()})))
    assert ("Nothing here seems to afford" in html) is not found
    assert ("best guess" in html) is not found
    assert ("The detector found no object" in html) is not detected


def test_a_best_guess_is_marked_in_the_picture_itself():
    found, guess = (
        re.findall('<img src="([^"]+)', shown(made_result(found=found))) for found in (True, False)
    )
    assert found != guess


def test_a_provisional_answer_passes_no_verdict():
    html = shown(made_result(found=False, objects=(), provisional=True))
    assert ">provisional<" in html
    assert "Nothing here" not in html and "no object" not in html


def test_the_reading_is_shown():
    assert "cut → knife: blade" in shown(made_result())
    assert "no effect" not in shown(made_result())
    assert 'class="reading"' not in shown(made_result(reading=Reading("", "", "", 0.0)))


def test_conditions_ignored_words_and_the_unmet_one_are_shown_as_text():
    text = text_of(shown(made_refusal()))
    assert "fill → bowl: inside (green, left)" in text and "place" not in text
    assert "Not found: no green bowl; there are a blue and a pink one." in text
    assert "Words that had no effect: quickly, &lt;b&gt;." in text
    text = text_of(stages.draw(answered_with(replace(made_refusal(), objects=()))))
    assert "conditions green, left not met no green bowl" in text and "Regions" not in text


def test_regions_are_counted_outlined_and_listed():
    answered = answered_with(result := made_crowd())
    html = answer.draw(answered)
    assert "20 places" in html and html.count('<path class="region"') == 20
    x, y = result.regions[19].point
    assert f"20 mug: blade ({x}, {y})" in text_of(why.draw(answered))
    assert select(result, Look(point=(x / 800, y / 600))).item.id == 19


def test_a_region_of_the_global_branch_alone_opens_no_objects_stages():
    result = made_result(alpha=0.9)
    result = replace(result, coarse_global=np.roll(result.coarse_global, (-140, 300), (0, 1)))
    assert result.regions and select(result, Look()).item is None
    assert "No detected object gives this place" in why.draw(answered_with(result))


def test_the_runner_up_is_neither_faint_nor_a_second_outline():
    result = made_result()
    knife, box = result.objects
    again = replace(knife, id=2, score=0.5, scale=0.1)
    assert runner_up(replace(result, objects=(knife, again, box))) is box
    assert runner_up(made_crowd()) is None


def test_an_object_that_is_meant_as_a_whole_has_no_part_in_its_name():
    assert (part_name(WHOLE), part_name("rim")) == ("", "rim")


def test_a_model_that_is_not_on_offer_gives_way_to_the_first():
    assert Visit(model="/heads/mine", compared="/heads/other").models(("a", "b")) == ["a"]
    assert Visit(model="b", compared="*").models(("a", "b", "c")) == ["b", "a", "c"]


def test_a_tab_keeps_few_answers_besides_those_that_it_shows(tiny, path):
    answers = Answers(engine := engine_of(default=tiny))
    photo = engine.open(path)
    for alpha in range(10):
        visit = Visit(text="cut", settings={"default": {"alpha": alpha / 10}})
        while (known := answers.known(visit, photo)).focused.pending:
            answers.advance(known)
        assert known.focused.final.settings.alpha == alpha / 10
    assert len(answers._tab(visit).results) == 4


def test_several_verbs_share_one_scale():
    strong = made_result(alpha=1.0, provisional=True)
    weak = replace(strong, phrase="hold", coarse_global=strong.coarse_global / 4)

    def brightest(html):
        urls = [piece.partition('"')[0] for piece in html.split('<img src="')[1:]]
        return [np.asarray(from_data_url(url).convert("L")).max() for url in urls]

    first, second = brightest(shown(strong, weak))
    assert second < first - 60 < brightest(shown(weak))[0]


def test_an_explanation_adds_up_to_the_heatmap():
    result = made_result()
    found = explain(result, 150, 300)
    assert found.item.name == "knife" and found.patches[0].name == "blade"
    assert {patch.kind for patch in found.patches} == {"object", "even", "border", "part"}
    local = found.item.scale * sum(patch.weight for patch in found.patches)
    assert found.local_value == pytest.approx(local)
    assert result.heatmap[300, 150] == pytest.approx(0.4 * found.global_value + 0.6 * local)
    assert explain(result, 5, 5).item is None


def test_a_stroke_is_painted_with_round_ends():
    mask = painted([{"width": 0.1, "points": [[0.25, 0.5], [0.75, 0.5]]}], (400, 200))
    assert mask.shape == (200, 400) and mask.dtype == bool
    assert mask.sum() == pytest.approx(200 * 40 + np.pi * 20**2, rel=0.03)
    assert mask[100, 82] and not mask[82, 82]


def test_examples_come_from_a_folder_or_its_table(tmp_path, path):
    assert all(photo.is_file() for photo, _ in find_examples(None))
    assert find_examples(tmp_path) == [(path, "hold")]
    (tmp_path / "pairs.csv").write_text("image,affordance,mask\nphoto.png,open,photo.png\n")
    assert find_examples(tmp_path) == [(path, "open")]
    with pytest.raises(InputError, match="no photos"):
        find_examples(tmp_path / "missing")


def test_the_cache_drops_what_was_used_longest_ago(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(storage, "TTLCache", partial(storage.TTLCache, timer=lambda: clock.now))
    cache = ExpiringCache(2)
    for key in "abac":
        cache.get(key, key.upper)
    assert cache.pop("b") is None
    clock.now = 0.9 * storage.LIFETIME_SECONDS
    assert cache.get("a", str) == "A"
    clock.now *= 2
    assert [cache.pop(key) for key in "ac"] == ["A", None]


def test_storage_keeps_to_its_quota_and_spares_what_is_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_DISK_BYTES", 250)
    files = Storage(tmp_path)

    def add(used):
        path = files.add("photos", "photo", lambda path: path.write_bytes(bytes(100)))
        os.utime(path.parent, (used, used))
        return path

    first, second = add(1), add(2)
    files.keep(first)
    third = add(3)
    assert [path.exists() for path in (first, second, third)] == [True, False, True]
    Storage(tmp_path).expire(before=4)  # the next server clears up after a killed one
    assert first.exists() and not third.exists()


def test_cases_past_a_limit_are_refused_and_none_is_evicted(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_CASES_BYTES", 1_000_000)
    monkeypatch.setattr(storage, "MAX_DISK_BYTES", 2_000_000)
    files = Storage(tmp_path)
    for token in ("a", "../b"):
        files.check_room(folder := files.cases(token))
        folder.mkdir(parents=True)
        (folder / "photo.png").write_bytes(bytes(1_000_000))
        os.utime(folder, (1, 1))
        with pytest.raises(InputError, match="your cases fill their 1 MB"):
            files.check_room(folder)
    with pytest.raises(InputError, match="no room"):
        files.check_room(files.cases("c"))
    assert len(list(tmp_path.glob("*/cases/*/photo.png"))) == 2
    in_use = files.cases("a")
    files.expire(before=2)
    assert list(tmp_path.glob("*/cases/*")) == [in_use]


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (InputError("“/home/o'neil/my set/a.png” is gone."), "“a.png” is gone."),
        (InputError(r"“C:\Users\me\a.png” is gone."), "“a.png” is gone."),
        (InputError("/srv/set/a.png is gone, and/or moved."), "a.png is gone, and/or moved."),
        (ModelError("No '/srv/my heads/a' in /srv/b (/srv/c)."), "No 'a' in b (c)."),
        (OSError(2, "No such file", "/srv/a"), "That failed; the server's log says why."),
    ],
)
def test_a_path_goes_to_the_log_and_not_to_the_visitor(error, message, caplog):
    assert error_message(error) == message
    assert str(error) in caplog.text


def test_a_message_without_a_path_is_kept_whole():
    text = "Ask for “on/off” 1 / 2 times at https://huggingface.co/lab/head."
    assert error_message(InputError(text)) == text
    assert error_message(gr.Error("Try later.", title="Quota")) == "Quota: Try later."
