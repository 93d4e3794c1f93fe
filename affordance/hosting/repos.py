"""The files of a head's repository and of a Space, exactly as they are uploaded."""

import re
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData, SpaceCardData
from huggingface_hub.repocard_data import CardData
from jinja2 import Environment

from affordance.checkpoint import CONFIG, WEIGHTS, fingerprint, load_head
from affordance.geometry import CANVAS_SIDE
from affordance.methods.head import Head
from affordance.presets import PRESETS, SHIPPED_HEAD, SHIPPED_HEADS, Preset

MODEL_VARIABLE = "AFFORDANCE_MODEL"

_PACKAGE = Path(__file__).parents[1]
_TOP = SHIPPED_HEAD.parents[1]  # the checkout; in a wheel, where setup.py copied these from it
_TOP_FILES = ("app.py", "LICENSE", "requirements.txt", "assets", "checkpoints")
# ZeroGPU, to which any Space may be moved, runs only certain releases of torch.
_SPACE_NEEDS = "torch==2.9.1\nspaces>=0.44"
_FIRST_SHIPPED = "955dfb17f14ec3e11ebcdb6d4d5043cb3a3d1352b5d234654e79ba791ce7ac3e"
"""The fingerprint of the head of 0.1.0, which was trained on InstructPart alone."""
_METRICS = {"kld": "KLD ↓", "sim": "SIM ↑", "nss": "NSS ↑", "iou": "IoU@0.4 ↑", "hit": "hit ↑"}


def is_shipped(head: Head) -> bool:
    shipped = load_head(SHIPPED_HEADS.get(head.preset.name, SHIPPED_HEAD))
    return (fingerprint(head), head.config) == (fingerprint(shipped), shipped.config)


def _has_shipped_data(head: Head) -> bool:
    """Each round of fine-tuning hands the photos' hashes on, but names only the head before it."""
    shipped = load_head(SHIPPED_HEAD)
    theirs, own = (set(one.config.get("training_photos", ())) for one in (shipped, head))
    lineage = fingerprint(head), head.config["training"].get("started_from")
    return fingerprint(shipped) in lineage or bool(theirs and theirs <= own)


def write_head(out: Path, folder: Path, head: Head, repo: str, terms: str | None) -> None:
    """The weights, their config and the model card. Nothing else in `folder` is taken."""
    _copy_head(folder, out)
    preset, training = head.preset, head.config["training"]
    shipped, shipped_data = is_shipped(head), _has_shipped_data(head)
    data = ModelCardData(
        license="mit" if shipped else None,
        library_name="affordance",
        pipeline_tag="image-segmentation",
        language="en",
        tags=["affordance-grounding", "robotics", "pytorch_model_hub_mixin"],
    )
    _write_card(
        out,
        "model",
        data,
        repo=repo,
        preset=preset.name,
        models=preset.models,
        training={name: value for name, value in training.items() if not isinstance(value, list)},
        terms=terms,
        checkpoint=fingerprint(head),
        shipped=shipped,
        shipped_data=shipped_data,
        instructpart=shipped_data
        or training.get("started_from") == _FIRST_SHIPPED
        or "instructpart" in str(training.get("dataset")).lower(),
        metrics=_METRICS,
        canvas=CANVAS_SIDE,
    )


def write_space(out: Path, preset: Preset, repo: str, head: str) -> None:
    """The program, laid out as in a checkout, with the card that configures the Space."""
    unwanted = shutil.ignore_patterns(".*", "__pycache__")
    shutil.copytree(
        _PACKAGE,
        out / "affordance",
        ignore=lambda folder, names: (
            unwanted(folder, names) | (set(_TOP_FILES) if Path(folder) == _PACKAGE else set())
        ),
    )
    for folder in SHIPPED_HEADS.values():
        _copy_head(folder, out / folder.relative_to(_TOP))
    models = dict.fromkeys(preset.models + PRESETS["affordanything+"].models)  # offered beside it
    for name in ("app.py", "LICENSE"):
        shutil.copyfile(_TOP / name, out / name)
    requirements = (_TOP / "requirements.txt").read_text("utf-8")
    requirements = re.sub(r"(?m)^torch\b.*", _SPACE_NEEDS, requirements)
    (out / "requirements.txt").write_text(requirements, "utf-8")
    data = SpaceCardData(
        title="Affordance",
        short_description="Where on a photo an action happens, and why",
        emoji="🫳",
        sdk="gradio",
        sdk_version=version("gradio"),
        python_version="3.12",
        app_file="app.py",
        license="mit",
        models=[head, *(model.id for model in models)],
        preload_from_hub=[f"{m.id} {','.join(m.files)} {m.revision}" for m in models],
    )
    _write_card(out, "space", data, repo=repo, head=head, variable=MODEL_VARIABLE)


def _copy_head(head: Path, out: Path) -> None:
    out.mkdir(parents=True)
    for name in (WEIGHTS, CONFIG):
        shutil.copyfile(head / name, out / name)


def _write_card(out: Path, kind: str, data: CardData, **fields: Any) -> None:
    environment = Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters["text"] = _text
    template = environment.from_string((_TOP / "assets" / f"{kind}-card.md").read_text("utf-8"))
    card = f"---\n{data.to_yaml()}\n---\n\n{template.render(fields)}"
    (out / "README.md").write_text(card, "utf-8")


def _text(value: object) -> str:
    """A value as Markdown that shows it literally, on one line."""
    if isinstance(value, dict):
        return ", ".join(f"{_text(name)} {_text(inner)}" for name, inner in value.items())
    text = f"{value:.3g}" if isinstance(value, float) else " ".join(str(value).split())
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", text)
