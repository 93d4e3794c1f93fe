"""The dense baselines' ports, and the paired table."""

import pytest
import torch
from PIL import Image
from skimage import data

from affordance.backbones.loading import load
from affordance.backbones.runtime import Runtime
from affordance.evaluation.metrics import Scores
from affordance.experiments import baselines
from affordance.experiments.comparison import gains_table
from affordance.presets import CLIP

PHOTO = Image.fromarray(data.astronaut())


@pytest.mark.slow
def test_at_clips_own_size_the_plain_tokens_are_clips(tiny_baselines, monkeypatch):
    monkeypatch.setattr(baselines, "SIDE", 224)
    runtime = Runtime(torch.device("cpu"), torch.float32)
    tokens = baselines.DenseBaselines(runtime).tokens(PHOTO)["dense similarity"]
    expected = load(baselines.CLIP, runtime).images([PHOTO])[1][0]
    torch.testing.assert_close(tokens.permute(2, 0, 1), expected, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_each_port_finds_a_named_object_on_real_clip():
    photo, runtime = Image.new("RGB", (512, 256)), Runtime.choose()
    photo.paste(Image.fromarray(data.chelsea()).resize((256, 256)))
    photo.paste(Image.fromarray(data.stereo_motorcycle()[0]).resize((256, 256)), (256, 0))
    texts = load(CLIP, runtime).texts(["a photo of a cat.", "a photo of a motorcycle."])
    ports = baselines.DenseBaselines(runtime).tokens(photo)
    del ports["dense similarity"]
    for name, tokens in ports.items():
        left, right = (half.mean((0, 1)) for half in (tokens @ texts.T).chunk(2, dim=1))
        assert left[0] > right[0] and left[1] < right[1], name


def test_gains_are_paired():
    ious = {"a": [0.1, 0.5, 0.9], "b": [0.05, 0.45, 0.85]}
    scores = {name: [Scores(0, 0, 0, iou, 0) for iou in each] for name, each in ious.items()}
    assert gains_table(scores, ["a"]).splitlines()[2:] == [
        "| a |  |",
        "| b | +5.0 (+5.0 to +5.0) |",
    ]
