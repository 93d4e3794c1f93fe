"""`train`, and the commands that score its heads, on tiny random backbones."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

from affordance import Grounder
from affordance.checkpoint import load_head, save_head
from affordance.cli import main
from affordance.evaluation import load_run
from affordance.methods.head import Head
from affordance.presets import PRESETS
from affordance.training import trainer

pytestmark = pytest.mark.slow

PHOTO = Image.fromarray(data.coffee()).resize((150, 100))
LABELS = {"hold": np.s_[10:50, 10:60], "stir": np.s_[55:95, 90:140]}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    PHOTO.save(folder / "photo.png")
    rows = ["image,affordance,mask,split"]
    for verb, where in LABELS.items():
        mask = np.zeros((100, 150), np.uint8)
        mask[where] = 255
        Image.fromarray(mask).save(folder / f"{verb}.png")
        shutil.copy(folder / "photo.png", folder / "again.png")
        rows += [f"photo.png,{verb},{verb}.png,train", f"again.png,{verb},{verb}.png,val"]
    (folder / "pairs.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture
def train(dataset, tiny_preset, monkeypatch):
    for name in list(PRESETS):
        monkeypatch.setitem(PRESETS, name, tiny_preset(name))
    return lambda out, *options: main(["train", str(dataset), "--out", str(out), *options])


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_training_is_seeded(train, tmp_path, monkeypatch, preset):
    monkeypatch.setenv("AFFORDANCE_CACHE", str(tmp_path / "cache"))  # cold for the first alone
    heads = []
    for name, seed in ("a", "0"), ("b", "0"), ("c", "1"):
        assert train(tmp_path / name, "--preset", preset, "--epochs", "1", "--seed", seed) == 0
        heads.append(Grounder.load(tmp_path / name))
    assert heads[0].checkpoint == heads[1].checkpoint != heads[2].checkpoint
    assert heads[0].name == preset


def test_a_new_head_remembers_its_pairs_and_reports_val(train, tmp_path, capsys):
    assert train(tmp_path, "--epochs", "1") == 0
    head = load_head(tmp_path)
    assert len(head.fusion.queries) == len(head.config["taught_parts"]) >= len(LABELS)
    assert (
        f"On val: IoU {100 * head.config['training']['val']['iou']:.1f}" in capsys.readouterr().out
    )


def test_fine_tuning_starts_from_a_head_and_overwrites_none(train, tiny, tiny_folder, tmp_path):
    assert train(tmp_path, "--from", str(tiny_folder), "--epochs", "1") == 0
    tuned = Grounder.load(tmp_path)
    assert tuned.head.config["training"]["started_from"] == tiny.checkpoint != tuned.checkpoint
    weights = (grounder.head.fusion.finder.state_dict() for grounder in (tuned, tiny))
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    assert train(tmp_path, "--epochs", "1") == 1
    assert Grounder.load(tmp_path).checkpoint == tuned.checkpoint


def test_the_papers_head_is_fine_tuned(train, tmp_path):
    assert train(tmp_path / "a", "--preset", "paper-siglip", "--epochs", "1") == 0
    assert train(tmp_path / "b", "--from", str(tmp_path / "a"), "--epochs", "1") == 0
    first, tuned = (Grounder.load(tmp_path / name) for name in "ab")
    assert tuned.head.config["training"]["started_from"] == first.checkpoint != tuned.checkpoint
    torch.testing.assert_close(tuned.head.state_dict(), first.head.state_dict(), atol=1e-3, rtol=0)


def test_a_head_with_a_decoder_keeps_it_and_gains_the_shipped_finder(
    train, tiny, tiny_folder, tmp_path, monkeypatch
):
    """As a head of format version 1 has."""
    monkeypatch.setattr(trainer, "SHIPPED_HEAD", tiny_folder)
    preset = replace(tiny.preset, dense=tiny.preset.close_up, close_up=None)
    save_head(old := Head.new(preset, Grounder(preset).backbones.widths, 0), tmp_path / "old")
    assert train(tmp_path / "new", "--from", str(tmp_path / "old"), "--epochs", "1") == 0
    new = load_head(tmp_path / "new").fusion
    torch.testing.assert_close(new.decoder.state_dict(), old.fusion.decoder.state_dict())
    torch.testing.assert_close(new.finder.state_dict(), tiny.head.fusion.finder.state_dict())
    assert len(new.queries) >= len(LABELS)


@pytest.mark.parametrize("preset", ["default", "paper", "affordanything+"])
def test_evaluate_scores_val_as_train_did(train, dataset, tmp_path, preset):
    assert train(tmp_path / "head", "--preset", preset, "--epochs", "1") == 0
    words = ["--side", "val", "--model", str(tmp_path / "head"), "--out", str(tmp_path / "run")]
    assert main(["evaluate", str(dataset), *words]) == 0
    iou = np.mean([record.fused.iou for record in load_run(tmp_path / "run").records])
    assert iou == pytest.approx(
        load_head(tmp_path / "head").config["training"]["val"]["iou"], abs=1e-3
    )


@pytest.mark.parametrize("preset", ["training-free", "paper-siglip"])
def test_bench_scores_with_and_without_the_tuning(train, dataset, capsys, preset):
    assert main(["bench", "--model", preset, "--accuracy", str(dataset)]) == 0
    printed = capsys.readouterr().out
    assert "| tuned |" in printed and "| float32" in printed and "nan" not in printed


def test_compare_prints_every_row(train, dataset, tiny_folder, tmp_path, capsys, tiny_baselines):
    assert train(tmp_path, "--preset", "paper-siglip", "--epochs", "1") == 0
    heads = ["--model", str(tiny_folder), "--paper-head", str(tmp_path)]
    assert main(["compare", str(dataset), "--side", "val", "--hide-verbs", *heads]) == 0
    printed = capsys.readouterr().out
    for row in "centre blob", "GEM", "AffordAnything+", "**ours**", "out of the table":
        assert row in printed
    assert "nan" not in printed


def test_compare_takes_the_papers_method_alone(train, dataset, capsys, tiny_baselines):
    words = ["compare", str(dataset), "--side", "val", "--model", "affordanything"]
    assert main(words) == 0
    printed = capsys.readouterr().out
    assert "| IoU gained over | AffordAnything |" in printed and "Eq. 7 as written" in printed
    assert "ours" not in printed and "AffordAnything+" not in printed
    assert main([*words, "--hide-verbs"]) == 1 and "leave out" in capsys.readouterr().err


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("rate", ["1e5", "1e30"])
def test_a_huge_learning_rate_is_explained(train, tmp_path, capsys, preset, rate):
    assert train(tmp_path / "head", "--preset", preset, "--learning-rate", rate) == 1
    assert "lower --learning-rate" in capsys.readouterr().err


def test_a_head_knows_its_photos_at_any_size(train, tiny_folder, tmp_path):
    assert train(tmp_path, "--from", str(tiny_folder), "--epochs", "1") == 0
    PHOTO.resize((120, 80)).save(tmp_path / "copy.jpg", quality=80)
    tuned = Grounder.load(tmp_path)
    assert tuned.has_seen(Image.open(tmp_path / "copy.jpg")) is True
    assert tuned.has_seen(Image.fromarray(data.astronaut())) is False
