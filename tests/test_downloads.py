import errno
import os
import shutil
from pathlib import Path

import pytest
from hub_stand_in import Repo, connected_hub

from affordance.checkpoint import fingerprint, load_head
from affordance.downloads import locate_backbone
from affordance.errors import InputError, ModelError
from affordance.presets import Model

NAME = "someone/kitchen"


@pytest.fixture
def hub(tmp_path, tiny_folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with connected_hub(tmp_path / "cache") as hub:
        files = {path.name: path.read_bytes() for path in tiny_folder.iterdir()}
        hub.repos["model", NAME] = Repo(files=files)
        yield hub


def fetch_backbone(name):
    return locate_backbone(Model("sam", name))


either_download = pytest.mark.parametrize("download", [load_head, fetch_backbone])


@pytest.mark.parametrize(
    "source",
    [
        *("heads/mine", "checkpoints/mine", "lab/mnie", "lab/file", "mine", "", Path(NAME)),
        *("./x/y", "./x", "../x", "~/x", "~nobody-here/x", "/x", "a/b/c", "x/y/", ".x/y", "x y/z"),
        *("C:/x", r"C:\x\y", r"x\y", r"x\y/z", r"\\server\x", "x/model.safetensors", "x" * 300),
    ],
    ids=lambda source: repr(source)[:25],
)
def test_a_mistyped_path_never_reaches_the_network(hub, source):
    Path("lab").mkdir()
    Path("lab/file").touch()
    with pytest.raises(InputError, match="a head's folder"):
        load_head(source)
    assert not hub.requests


def test_a_hub_id_loads_and_then_loads_offline(hub, tiny_folder, monkeypatch):
    assert fingerprint(load_head(NAME)) == fingerprint(load_head(tiny_folder))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert fingerprint(load_head(NAME)) == fingerprint(load_head(tiny_folder))


def test_a_folder_named_as_the_owner_hides_neither_a_head_nor_a_backbone(hub, tiny_folder):
    Path("someone").mkdir()
    with pytest.raises(InputError, match=f"write hf://{NAME}"):
        load_head(NAME)
    assert fingerprint(load_head(f"hf://{NAME}")) == fingerprint(load_head(tiny_folder))
    assert (fetch_backbone(NAME) / "config.json").is_file()


@pytest.mark.parametrize("source", [NAME, f"~/{NAME}"])
def test_a_folder_that_is_here_loads_without_the_network(hub, tiny_folder, monkeypatch, source):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, os.getcwd())
    shutil.copytree(tiny_folder, NAME)
    assert fingerprint(load_head(source)) == fingerprint(load_head(tiny_folder))
    assert not hub.requests


def test_a_backbones_folder_that_is_gone_is_named(hub, tmp_path):
    with pytest.raises(ModelError, match="neither a folder"):
        fetch_backbone(str(tmp_path / "gone"))
    assert not hub.requests


@either_download
def test_a_dropped_download_is_explained_and_can_be_repeated(hub, monkeypatch, download):
    monkeypatch.setattr("time.sleep", lambda _: None)  # between the client's own attempts
    hub.drops_downloads = True
    with pytest.raises(ModelError, match=f"{NAME}.*check the connection"):
        download(NAME)
    hub.drops_downloads = False
    assert download(NAME)


@either_download
@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), "disk is full"),
        (OSError(errno.EDQUOT, "Disk quota exceeded"), "disk is full"),
        (RuntimeError("IO Error: No space left on device (os error 28)"), "disk is full"),  # Xet
        (RuntimeError("CAS service error : IO Error: Timer expired"), "check the connection"),
        (OSError(errno.EROFS, "Read-only file system", "cache/blob"), "cannot be written"),
    ],
)
def test_the_disk_is_told_from_the_network(hub, monkeypatch, download, error, cause):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("huggingface_hub.file_download.http_get", fail)
    with pytest.raises(ModelError, match=cause):
        download(NAME)


def test_a_private_head_asks_for_a_token(hub, monkeypatch):
    hub.repos["model", NAME].private = True
    with monkeypatch.context() as patch:
        patch.setenv("HF_TOKEN", "expired")
        with pytest.raises(ModelError, match="secret HF_TOKEN"):
            load_head(NAME)
    assert load_head(NAME)
