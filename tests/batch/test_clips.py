"""Clips of red and blue squares, answered by `Painter`."""

import json
import threading
import tracemalloc
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
from painted import Painter, result_on, run_how_to
from PIL import Image
from pycocotools.mask import decode

from affordance.batch.ahead import ahead
from affordance.batch.tracking import Tracker
from affordance.cli import main
from affordance.inputs.clips import read_frames

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
RESULT = Path("out/walk_mp4/hold")


def panning(count, step=4, width=161):
    """Three like mugs 30 px apart, on a green texture, all moving to the left."""
    world = np.zeros((91, width + count * step, 3), np.uint8)
    texture = np.random.default_rng(0).integers(0, 255, (12, world.shape[1] // 8), np.uint8)
    world[..., 1] = Image.fromarray(texture).resize(world.shape[1::-1])
    for x in 80, 110, 140:
        world[40:52, x : x + 12] = 255, 0, 0
    return (world[:, n * step : n * step + width].copy() for n in range(count))


def save_clip(path, frames, rotation=0, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264rgb", 10, {"qp": "0", "preset": "ultrafast"})
        stream.set_display_rotation(rotation)
        for n, frame in enumerate(frames):
            if not n:
                stream.pix_fmt, (stream.height, stream.width) = "rgb24", frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return Path(path)


@pytest.fixture
def painter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_clip("walk.mp4", panning(11))
    return Painter(monkeypatch)


def ground(*words, out="out", clip="walk.mp4"):
    return main(["ground", clip, "hold", *words, "--out", out])


def lines(folder=RESULT):
    return [json.loads(line) for line in (folder / "frames.jsonl").read_text().splitlines()]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def test_the_how_to_follows_one_mug_through_a_pan_of_more_than_half_their_spacing(painter, capsys):
    names = run_how_to("clips.md")
    times, points = zip(*names["path"], strict=True)
    assert times == (0, 0.5, 1) and np.diff(points, axis=0).tolist() == [[-20, 0]] * 2
    assert [{region["id"] for region in line["regions"]} for line in names["lines"]] == [
        {1, 2, 3}
    ] * 3
    assert [line["peak"] for line in names["lines"]] == list(points)
    printed = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [line["frame"] for line in printed] == [0, 5, 10] and painter.looks == 3
    overlay = list(read_frames(Path("results/walk_mp4/hold/overlay.mp4")))
    assert tuple(frame.time for frame in overlay) == times
    with av.open("results/walk_mp4/hold/overlay.mp4") as container:
        assert container.duration == 1_500_000
    tints = [
        np.median(np.asarray(frame.image)[:91, :161][decode(region["segmentation"]) > 0], 0)
        for frame, line in zip(overlay, names["lines"], strict=True)
        for region in sorted(line["regions"], key=lambda region: region["id"])
    ]
    by_frame = np.reshape(tints, (3, 3, 3))
    assert np.ptp(by_frame, axis=0).max() < 25 < np.ptp(by_frame, axis=1).max()


def test_the_first_region_stays_first_and_a_hidden_one_keeps_its_id():
    tracker = Tracker()

    def ids(*regions):
        given = [{"box": [x, 0, x + 10, 10], "part": "", "score": score} for x, score in regions]
        named = tracker.identified(given, (0, 0), (200, 100))
        tracker.follow({"shift": [0, 0], "regions": named})
        return [region["id"] for region in named]

    assert ids((0, 0.9), (100, 0.8)) == ids((104, 0.9), (4, 0.8)) == [1, 2]
    assert ids((104, 0.9), (4, 0.3)) == [2, 1]
    assert ids() == [] and ids((8, 0.9), (170, 0.8)) == [1, 3]
    assert [ids() for _ in range(6)] and ids((8, 0.9)) == [4]


def test_a_resumed_run_writes_what_an_unbroken_one_does(painter, monkeypatch):
    assert ground("cut", "--every", "2", out="whole") == 0
    answer, painter.looks = painter.ground, 0

    def interrupted(photo, phrase, *words, **more):
        if painter.looks == 4 and phrase == "cut":
            raise KeyboardInterrupt
        return answer(photo, phrase, *words, **more)

    with monkeypatch.context() as patch:
        patch.setattr(painter, "ground", interrupted)
        assert ground("cut", "--every", "2") == 130
    with (RESULT / "frames.jsonl").open("a") as file:
        file.write('{"photo": "wa')
    assert ground("cut", "--every", "2") == 0 and painter.looks == 4 + 3
    (RESULT / "overlay.mp4").unlink()
    assert ground("cut", "--every", "2") == ground("--every", "2") == 0 and painter.looks == 7
    assert contents("out") == contents("whole")


def test_other_work_is_kept_and_an_older_models_is_renewed(painter, capsys):
    assert ground("--every", "5") == 0
    first = contents("out")
    assert ground("--every", "4") == 1 and "--every 5" in capsys.readouterr().err
    assert ground("--every", "5", "--grid", "2") == 1 and contents("out") == first
    painter.fingerprint = "2"
    like = ["--like", str(RESULT), "--every", "5", "--out", "out"]
    assert main(["ground", "walk.mp4", *like]) == 0 and painter.looks == 6
    save_clip("walk.mp4", panning(6))
    assert ground("--every", "5") == 1 and "another clip" in capsys.readouterr().err
    assert ground("--every", "5", "--overwrite") == 0 and len(lines()) == 2


@pytest.mark.parametrize("name, options", [("walk.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_clip_that_is_cut_short_is_answered_as_far_as_it_goes(painter, capsys, name, options):
    whole = save_clip(name, panning(60), **options).read_bytes()
    Path(name).write_bytes(whole[: len(whole) * 2 // 3])
    assert ground("--every", "10", clip=name) == ground("--every", "10", clip=name) == 1
    assert f"“{name}” is damaged or cut short after frame" in capsys.readouterr().err
    folder = Path("out", name.replace(".", "_"), "hold")
    assert 1 < len(lines(folder)) == len(list(read_frames(folder / "overlay.mp4"))) == painter.looks


@pytest.mark.parametrize("suffix", ["mov", "mkv", "avi", "ts", "mpg"])
def test_each_container_is_read_whole(tmp_path, suffix):
    frames = list(read_frames(save_clip(tmp_path / f"a.{suffix}", panning(20)), 10))
    assert [frame[:2] for frame in frames] == [(0, 0), (10, pytest.approx(1))]


def test_a_phones_clip_is_turned_upright(tmp_path):
    [frame] = read_frames(save_clip(tmp_path / "a.mp4", panning(1), rotation=-90))
    assert np.array_equal(frame.image, np.rot90(next(panning(1)), -1))


@pytest.mark.parametrize(
    "words, cause",
    [
        (["gone.mp4", "hold"], "does not exist"),
        (["list.mp4", "hold"], "not a clip"),
        (["walk.mp4", "hold", "--every", "0"], "1 or more"),
        (["walk.mp4", "hold", "--export", "coco"], "--export is for photos"),
        (["walk.mp4", "list.mp4", "hold"], "is a clip, not an action"),
        (["walk.mp4", "hold", "--box", "500", "0", "600", "50"], "outside"),
        ([".", "hold", "--every", "2"], "is for a clip"),
    ],
)
def test_bad_input_gets_one_sentence_before_the_model_loads(painter, capsys, words, cause):
    painter.load = None
    Path("list.mp4").write_text("ffconcat version 1.0\nfile walk.mp4\n")
    assert main(["ground", *words, "--out", "out"]) == 1
    [message] = capsys.readouterr().err.splitlines()
    assert cause in message and not Path("out").exists()


@pytest.mark.slow
def test_memory_is_flat_in_the_clips_length(painter, monkeypatch):
    made, peaks = result_on(next(panning(1))[..., 0] > 127), []
    painter.ground = lambda *_, **__: replace(made)
    monkeypatch.setattr("affordance.commands.ground._print", lambda *_: None)
    for count in 2, 5, 45:  # the first imports
        save_clip("walk.mp4", panning(count, 0))
        tracemalloc.start()
        assert ground("--overwrite") == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 20 * 161 * 91 * 3


def test_the_next_item_is_made_while_one_is_in_use_and_no_more():
    made = [threading.Event() for _ in range(3)]
    items = ahead(event.set() or n for n, event in enumerate(made))
    assert next(items) == 0 and made[1].wait(60) and not made[2].is_set()
    assert list(items) == [1, 2]
