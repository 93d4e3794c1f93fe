"""The user's own objects in a grounder, in the commands, and in docs/own-objects.md."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from painted import run_how_to
from PIL import Image
from skimage import data

from affordance import Grounder, InputError
from affordance.backbones.siglip import Siglip
from affordance.cli import main
from affordance.evaluation import load_run
from affordance.hashes import file_digest
from affordance.objects.examples import Examples
from affordance.output.export import write_zip
from affordance.presets import GROUNDING_DINO, PRESETS, SHIPPED_HEADS

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[1] / "docs" / "own-objects.md").read_text("utf-8")


@pytest.fixture
def lab(tiny_folder, tmp_path, monkeypatch):
    """In a folder with the files that the how-to names."""
    monkeypatch.setitem(SHIPPED_HEADS, "default", tiny_folder)
    monkeypatch.chdir(tmp_path)
    for name in "bench.jpg", "examples/clamp-front.jpg", "examples/clamp-side.jpg", "my-set/a.jpg":
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(np.roll(data.coffee()[::4, ::4], 9 * len(name), 1)).save(name)
    Image.fromarray(data.coffee()[::4, ::4, 2] > 200).save("my-set/a.png")
    Path("my-set/pairs.csv").write_text("image,affordance,mask\na.jpg,aspirate,a.png\n")
    Path("lab.txt").write_text(re.search(r"(?s)```text\n(.*?)```", PAGE)[1])
    return Path("lab.txt")


def test_the_how_to_runs_and_records_the_files_hash(lab):
    result = run_how_to("own-objects.md")["result"]
    assert str(result.reading) == "release → rig clamp: lever"
    saved = json.loads(Path("results/bench_jpg/aspirate/summary.json").read_text())
    hashes = result.objects_sha256, saved["objects_sha256"], load_run("runs/lab").objects_sha256
    assert set(hashes) == {file_digest(lab)}
    assert result.preset == f"default, objects={file_digest(lab)[:12]}"


def test_only_new_words_are_encoded_and_other_grounders_keep_their_table(lab, tiny, monkeypatch):
    encoded, texts = [], Siglip.texts
    monkeypatch.setattr(Siglip, "texts", lambda m, words: encoded.extend(words) or texts(m, words))
    own = Grounder.load(objects=lab).method.search
    assert len(encoded) == 8 and "the lever of a rig clamp" in encoded
    assert (
        own.reader.vocabulary.table[own.reader.read("aspirate").relevance.argmax()].name
        == "pipette"
    )
    assert "rig clamp" not in tiny.method.search.reader.vocabulary.entry_names


def test_results_of_another_file_are_kept_and_a_zip_needs_its_file(lab, capsys):
    write_zip(Grounder.load(objects=lab).ground("bench.jpg", "dip"), "result.zip")
    words = ["ground", "bench.jpg", "--out", "out"]
    assert main([*words, "--like", "result.zip"]) == 1
    assert "give it with --objects" in capsys.readouterr().err
    assert main([*words, "--like", "result.zip", "--objects", "lab.txt"]) == 0
    assert main([*words[:2], "dip", *words[2:]]) == 1
    assert "another objects file" in capsys.readouterr().err


def test_the_nearest_example_names_an_object_and_a_far_one_does_not():
    examples = Examples(torch.tensor([[1, 0, 0], [0.96, 0.28, 0]]), torch.tensor([1, 2]))
    seen = torch.tensor([[1, 0, 0], [0.96, 0.28, 0], [0.6, 0, 0.8]])
    logits = examples.raised(torch.tensor([[12.0, 0, 0]] * 3), seen, 90)
    assert logits.argmax(1).tolist() == [1, 2, 0] and logits.max() == pytest.approx(18)


def test_an_example_finds_a_small_thing_whose_name_means_nothing(real, tmp_path):
    left, right, _ = data.stereo_motorcycle()
    Image.fromarray(left[52:98, 395:425]).save(tmp_path / "bottle.png")
    (tmp_path / "lab.txt").write_text("wug\n  photos: bottle.png\n  whole | hold")
    [region] = Grounder.load(objects=tmp_path / "lab.txt").ground(right, "hold the wug").regions
    assert region.object == "wug" and region.point == pytest.approx((391, 73), abs=20)


def test_a_preset_without_a_table_refuses_objects(lab):
    with pytest.raises(InputError, match="no parts table"):
        Grounder.load("paper-siglip", objects=lab)


def test_grounding_dino_is_chosen_by_name(tiny_preset, lab, monkeypatch):
    monkeypatch.setitem(PRESETS, "paper-siglip", tiny_preset("paper-siglip"))
    monkeypatch.setattr("affordance.grounder.GROUNDING_DINO", tiny_preset("paper").detector)
    grounder = Grounder.load("paper-siglip", detector=GROUNDING_DINO.kind)
    assert grounder.backbones.phrase_detector and not grounder.backbones.open_detector
    assert grounder.ground("bench.jpg", "hold").preset == "paper-siglip, detector=grounding-dino"
    for name, detector, cause in (
        ("paper", "yolo", "“yolo”"),
        ("default", "grounding-dino", "paper"),
    ):
        with pytest.raises(InputError, match=cause):
            Grounder.load(name, detector=detector)
