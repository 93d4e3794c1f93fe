"""Loading a head, and each reason to refuse one."""

import hashlib
import json
import shutil
from dataclasses import replace

import pytest
import torch

from affordance import Grounder, InputError, ModelError
from affordance.checkpoint import fingerprint, load_head, save_head
from affordance.methods.head import FORMAT_VERSION, Head
from affordance.presets import PRESETS, SHIPPED_HEADS, Model


def edit(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: (f / "model.safetensors").write_bytes(b"\0" * 99), "damaged"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "no model.safet"),
        (lambda f: (f / "config.json").write_text("[]"), "damaged"),
        (lambda f: edit(f, format_version=FORMAT_VERSION + 1), "upgrade"),
        pytest.param(
            lambda f: edit(f, preset=PRESETS["default"].to_dict()),
            "other backbones",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_bad_checkpoint_is_refused_by_name(tiny_folder, tmp_path, spoil, message):
    folder = shutil.copytree(tiny_folder, tmp_path / "spoilt")
    spoil(folder)
    with pytest.raises(InputError, match=message) as caught:
        Grounder.load(folder)
    assert "spoilt" in str(caught.value)


@pytest.mark.parametrize("name", SHIPPED_HEADS)
def test_a_shipped_head_is_small_and_of_its_preset(name):
    assert sum(file.stat().st_size for file in SHIPPED_HEADS[name].iterdir()) < 20_000_000
    head, weights = load_head(SHIPPED_HEADS[name]), SHIPPED_HEADS[name] / "model.safetensors"
    assert head.preset == PRESETS[name]
    assert fingerprint(head) == hashlib.sha256(weights.read_bytes()).hexdigest()


@pytest.mark.parametrize(("rounded", "bytes_a_weight"), [(False, 4), (True, 2)])
def test_saving_changes_no_weight(tmp_path, rounded, bytes_a_weight):
    head = Head.new(PRESETS["paper"], {"text_width": 8, "dense_width": 8, "width": 64}, seed=0)
    save_head(head.half().float() if rounded else head, tmp_path)
    torch.testing.assert_close(load_head(tmp_path).state_dict(), head.state_dict(), atol=0, rtol=0)
    count = sum(weights.numel() for weights in head.parameters())
    assert (tmp_path / "model.safetensors").stat().st_size // count == bytes_a_weight


def test_a_paper_head_that_records_no_form_is_run_as_written(tmp_path):
    head = Head.new(PRESETS["paper"], {"text_width": 8, "dense_width": 8, "width": 8}, seed=0)
    del head.config["preset"]["form"], head.config["architecture"]["product"]
    save_head(head, tmp_path)
    assert load_head(tmp_path).preset == PRESETS["paper"]


def test_a_head_loads_with_the_hub_mixin(tiny, tiny_folder):
    loaded = Head.from_pretrained(tiny_folder)
    torch.testing.assert_close(loaded.state_dict(), tiny.head.state_dict())


def test_a_missing_backbone_is_named(tiny, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    absent = Model("detr", "facebook/detr-resnet-50", "0" * 40)
    with pytest.raises(ModelError, match="facebook/detr-resnet-50"):
        Grounder(replace(tiny.preset, detector=absent))


def test_a_misspelt_preset_lists_the_real_ones():
    with pytest.raises(InputError, match="training-free"):
        Grounder.load("training_free")


def test_a_head_with_a_retired_constant_opens(tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder, tmp_path / "head")
    preset = load_head(folder).preset
    stored = preset.to_dict()
    stored["constants"]["least_close_ups"] = 2
    del stored["constants"]["rivals"]
    edit(folder, preset=stored)
    assert load_head(folder).preset == preset
