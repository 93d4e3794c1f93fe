import copy
import os
import shutil
import subprocess
from importlib.metadata import version

import pytest
from hub_stand_in import Repo, connected_hub
from huggingface_hub import ModelCard, SpaceCard
from packaging.requirements import Requirement

from affordance.checkpoint import fingerprint, load_head, save_head
from affordance.cli import main
from affordance.presets import PRESETS, SHIPPED_HEAD, SHIPPED_HEADS

pytestmark = pytest.mark.slow

NAME = "YOUR_NAME/affordance"


@pytest.fixture
def hub(tmp_path_factory):
    with connected_hub(tmp_path_factory.mktemp("hf")) as hub:
        yield hub


@pytest.fixture(scope="module")
def dry_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("dry")
    assert main(["publish", NAME, "--space", "--dry-run", str(out)]) == 0
    return out


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    head, folder = load_head(SHIPPED_HEAD), tmp_path_factory.mktemp("heads") / "mine"
    next(head.parameters()).add_(1)
    save_head(head, folder)
    return folder


@pytest.fixture
def publish(hub, capsys):
    def run(*words):
        status = main(["publish", *map(str, words)])
        return subprocess.CompletedProcess(words, status, *capsys.readouterr())

    return run


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def test_the_upload_is_the_dry_run_and_replaces_an_older_program(hub, publish, dry_run):
    hub.repos["space", NAME] = Repo(files={"affordance/old.py": b"", "notes.txt": b"mine"})
    done = publish(NAME, "--space")
    assert done.stdout.split() == [f"{hub.url}/{NAME}", f"{hub.url}/spaces/{NAME}"], done.stderr
    assert hub.repos["model", NAME].files == files(dry_run / "head")
    assert hub.repos["space", NAME].files == {**files(dry_run / "space"), "notes.txt": b"mine"}
    assert hub.repos["space", NAME].variables == {"AFFORDANCE_MODEL": NAME}


def test_a_space_for_a_head_that_is_on_the_hub(hub, publish, dry_run):
    hub.repos["model", NAME] = Repo(files=files(dry_run / "head"))
    done = publish("YOUR_NAME/demo", "--space", "--model", NAME, "--private")
    assert done.returncode == 0, done.stderr
    assert list(hub.repos) == [("model", NAME), ("space", "YOUR_NAME/demo")]
    space = hub.repos["space", "YOUR_NAME/demo"]
    assert (space.sdk, space.private, space.variables) == (
        "gradio",
        True,
        {"AFFORDANCE_MODEL": NAME},
    )


@pytest.mark.parametrize(
    ("own", "option", "private"),
    [
        (True, [], True),
        (True, ["--public"], False),
        (False, [], False),
        (False, ["--private"], True),
    ],
)
def test_only_the_shipped_head_is_public_unasked(hub, publish, mine, own, option, private):
    done = publish(NAME, "--space", "--model", mine if own else SHIPPED_HEAD, *option)
    assert done.returncode == 0, done.stderr
    assert [repo.private for repo in hub.repos.values()] == [private, private]
    assert (f"HF_TOKEN at {hub.url}/spaces/{NAME}/settings" in done.stderr) == private
    assert list(hub.repos["space", NAME].variables) == ["AFFORDANCE_MODEL"]


def test_the_shipped_weights_with_ones_own_record_are_private(publish, tmp_path):
    head = load_head(SHIPPED_HEAD)
    head.config["training"]["dataset"] = "our prototypes"
    save_head(head, tmp_path / "mine")
    done = publish(NAME, "--model", tmp_path / "mine", "--dry-run", tmp_path / "dry")
    assert "would be private" in done.stdout


@pytest.mark.parametrize("option", [[], ["--public"]])
def test_a_space_for_a_private_head_on_the_hub_is_told_of_its_token(hub, publish, mine, option):
    hub.repos["model", NAME] = Repo(private=True, files=files(mine))
    done = publish("YOUR_NAME/demo", "--space", "--model", NAME, *option)
    assert hub.repos["space", "YOUR_NAME/demo"].private == (not option)
    assert f"only read {NAME}" in done.stderr


@pytest.mark.parametrize("kind", ["model", "space"])
@pytest.mark.parametrize(
    ("option", "found"), [([], "public"), (["--private"], "public"), (["--public"], "private")]
)
def test_a_repository_of_the_other_visibility_stops_everything(
    hub, publish, mine, kind, option, found
):
    hub.repos[kind, NAME] = Repo(private=found == "private")
    done = publish(NAME, "--space", "--model", mine, *option)
    assert done.returncode == 1 and f"is {found}" in done.stderr
    assert hub.repos == {(kind, NAME): Repo(private=found == "private")}


def test_a_space_starts_on_free_hardware_and_changes_it_only_when_asked(hub, publish):
    hub.free_hardware.add("t4-small")
    steps = [([], "zero-a10g"), (["--hardware", "t4-small"], "t4-small"), ([], "t4-small")]
    for option, hardware in steps:
        assert publish(NAME, "--space", *option).returncode == 0
        assert hub.repos["space", NAME].hardware == hardware


@pytest.mark.parametrize("status", [402, 403])
@pytest.mark.parametrize("before", [{}, {("space", NAME): Repo()}])
def test_refused_hardware_is_explained_before_anything_is_uploaded(hub, publish, status, before):
    hub.refusal, hub.repos = status, copy.deepcopy(before)
    done = publish(NAME, "--space", "--hardware", "cpu-basic")
    [message] = done.stderr.splitlines()
    assert done.returncode == 1 and hub.repos == before
    assert all(fact in message for fact in ("on cpu-basic", "A plan is required.", "zero-a10g"))
    assert ("hf auth login" in message) == (status == 403)


def test_a_space_does_not_take_its_head_for_one_of_its_folders(publish, tmp_path):
    done = publish("affordance/head", "--space", "--dry-run", tmp_path)
    assert "AFFORDANCE_MODEL=hf://affordance/head" in done.stdout


def test_a_refused_token_gets_one_sentence(hub, publish, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "expired")
    done = publish(NAME)
    [message] = done.stderr.splitlines()
    assert done.returncode == 1 and "hf auth login" in message and not hub.repos


def test_the_shipped_heads_card_gives_its_data_figures_and_limits(dry_run):
    card, head = ModelCard.load(dry_run / "head" / "README.md"), load_head(dry_run / "head")
    assert fingerprint(head) == fingerprint(load_head(SHIPPED_HEAD))
    assert f"| IoU@0.4 ↑ | {head.config['training']['val']['iou']:.3g} |" in card.text
    for fact in ("Wan et al.", "Flickr", "no clean entry", "## Limits", fingerprint(head)):
        assert fact in card.text


@pytest.mark.parametrize("fine_tuned", [False, True])
def test_another_heads_card_is_its_own(tmp_path, fine_tuned):
    head = load_head(SHIPPED_HEAD)
    start = fingerprint(head) if fine_tuned else None
    next(head.parameters()).add_(1)
    head.config["training"] = {"dataset": "<b>a|b", "started_from": start, "val": {"sim": 0.4321}}
    head.config["training_photos"] = head.config["training"]["photos"] = ["c0ffee" * 10]
    save_head(head, tmp_path / "mine")
    (tmp_path / "mine" / "private notes.txt").touch()
    words = ["--model", tmp_path / "mine", "--terms", "CC BY 4.0", "--dry-run", tmp_path / "dry"]
    assert main(["publish", NAME, *map(str, words)]) == 0
    assert set(files(tmp_path / "dry")) == {
        f"head/{name}" for name in ("README.md", "config.json", "model.safetensors")
    }
    card = ModelCard.load(tmp_path / "dry" / "head" / "README.md")
    assert r"Trained on \<b\>a\|b. CC BY 4.0" in card.text and "| SIM ↑ | 0.432 |" in card.text
    assert ("AGD20K" in card.text) == fine_tuned
    assert card.data.license is None and "c0ffee" not in card.content


def test_the_space_is_configured_for_its_models_and_for_zero_gpu(dry_run):
    data = SpaceCard.load(dry_run / "space" / "README.md").data
    assert (data.sdk_version, data.python_version) == (version("gradio"), "3.12")
    assert len(data.short_description) <= 60
    preloaded = [entry.split() for entry in data.preload_from_hub]
    assert sorted((repo, revision) for repo, _, revision in preloaded) == sorted(
        {(m.id, m.revision) for name in SHIPPED_HEADS for m in PRESETS[name].models}
    )
    for name in SHIPPED_HEADS:
        assert load_head(dry_run / "space" / "checkpoints" / name).preset.name == name
    lines = (dry_run / "space" / "requirements.txt").read_text().splitlines()
    needs = {need.name: need.specifier for need in map(Requirement, lines)}
    assert "2.14" not in needs["torch"] and data.sdk_version in needs["gradio"]


def test_what_cannot_be_published_is_refused(hub, tmp_path, tiny_folder, capsys):
    damaged = shutil.copytree(SHIPPED_HEAD, tmp_path / "damaged")
    os.truncate(damaged / "model.safetensors", 100)
    for words, cause in [
        (["affordance"], "not a Hub id"),
        (["a b/c"], "not a Hub id"),
        ([NAME, "--model", "training-free"], "has no head"),
        ([NAME, "--model", "YOUR_NAME/kitchen"], "not a folder"),
        ([NAME, "--model", "heads/missing"], "a head's folder"),
        ([NAME, "--model", "heads/missing", "--space"], "a head's folder"),
        ([NAME, "--hardware", "t4-small"], "add --space"),
        ([NAME, "--hardware", "t4", "--space"], "t4-small"),
        ([NAME, "--model", damaged], "damaged"),
        ([NAME, "--model", tiny_folder], "others could not load"),
        ([NAME, "--dry-run", tmp_path], "not empty"),
    ]:
        assert main(["publish", "--dry-run", str(tmp_path / "dry"), *map(str, words)]) == 1
        assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [damaged] and not hub.requests


def test_the_papers_shipped_head_is_published_by_its_name(tmp_path, capsys):
    assert (
        main(["publish", NAME, "--model", "affordanything+", "--dry-run", str(tmp_path / "d")]) == 0
    )
    assert "would be public" in capsys.readouterr().out
    assert load_head(tmp_path / "d" / "head").preset.name == "affordanything+"
    assert "InstructPart" in ModelCard.load(tmp_path / "d" / "head" / "README.md").text
