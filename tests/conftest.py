import pytest


@pytest.fixture(scope="session", autouse=True)
def feature_cache(tmp_path_factory):
    """Keep the tests out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AFFORDANCE_CACHE", str(tmp_path_factory.mktemp("features")))
        yield


@pytest.fixture(scope="session")
def tiny_preset(tmp_path_factory):
    from tiny import tiny_preset

    root = tmp_path_factory.mktemp("backbones")
    return lambda name: tiny_preset(name, root)


@pytest.fixture(scope="session")
def tiny_folder(tiny_preset, tmp_path_factory):
    """An untrained head's folder, for which `Grounder.load` gives `tiny`."""
    from affordance import Grounder
    from affordance.checkpoint import save_head
    from affordance.methods.head import Head

    preset, folder = tiny_preset("default"), tmp_path_factory.mktemp("heads") / "tiny"
    save_head(Head.new(preset, Grounder(preset).backbones.widths, seed=0), folder)
    return folder


@pytest.fixture(scope="session")
def tiny(tiny_folder):
    from affordance import Grounder

    return Grounder.load(tiny_folder)


@pytest.fixture(scope="session")
def tiny_free(tiny_preset):
    from affordance import Grounder

    return Grounder(tiny_preset("training-free"))


@pytest.fixture
def tiny_baselines(tiny_preset, monkeypatch):
    """For the models that `compare` and `bench` load whatever the preset."""
    preset = tiny_preset("paper-siglip")
    monkeypatch.setattr("affordance.experiments.baselines.DINO", preset.dense)
    monkeypatch.setattr("affordance.experiments.baselines.CLIP", tiny_preset("paper").encoder)
    roles = {"DETR": "detector", "SAM": "segmenter", "DINO": "dense", "SIGLIP": "encoder"}
    for name, role in roles.items():
        monkeypatch.setattr(f"affordance.experiments.speed.{name}", getattr(preset, role))


@pytest.fixture(scope="session")
def reader():
    from affordance.constants import Constants
    from affordance.methods.wiring import shipped_reader

    return shipped_reader(Constants())


@pytest.fixture(scope="session")
def real():
    from affordance import Grounder

    return Grounder.load()
