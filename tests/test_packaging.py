import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from skimage import data, io

from affordance.presets import SHIPPED_HEADS

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[1]


def names(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix() for path in files}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, built by way of the source distribution and unpacked outside the checkout."""
    root = tmp_path_factory.mktemp("packaging")
    litter = shutil.ignore_patterns(".*", "*.egg-info", "build", "venv", "runs", "cases")
    source = shutil.copytree(CHECKOUT, root / "source", ignore=litter)
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", root, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(root.glob("*.whl"))) as wheel:
        wheel.extractall(root / "site")
    return root / "site"


def run(site, *words):
    environment = {**os.environ, "PYTHONPATH": str(site)}
    command = [sys.executable, "-m", "affordance", *words]
    done = subprocess.run(command, cwd=site.parent, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_wheel_holds_the_package_and_the_shipped_heads(installed):
    files = "config.json", "model.safetensors"
    heads = {f"checkpoints/{name}/{file}" for name in SHIPPED_HEADS for file in files}
    assert names(installed / "affordance") >= names(CHECKOUT / "affordance") | heads
    assert {path.name.partition("-")[0] for path in installed.iterdir()} == {"affordance"}


@pytest.mark.parametrize(
    "pattern",
    [
        *("language/weights/tagger.safetensors", "language/weights/matcher.safetensors"),
        "language/weights/counts.json",
        *("language/weights/filler.json", "language/vectors/*.safetensors", "language/table/*.txt"),
        *(
            "language/descriptions.txt",
            "language/synonyms.txt",
            "methods/parts/rankers.safetensors",
        ),
    ],
)
def test_the_wheel_holds_what_the_method_reads(installed, pattern):
    assert list((installed / "affordance").glob(pattern))


def test_the_installed_program_grounds(installed, tiny_folder, tmp_path):
    io.imsave(tmp_path / "cup.png", data.coffee())
    run(
        installed, "ground", tmp_path / "cup.png", "hold", "--out", tmp_path, "--model", tiny_folder
    )
    assert io.imread(tmp_path / "cup_png" / "hold" / "heatmap.png").shape == (400, 600)


def test_the_installed_program_makes_a_space_laid_out_as_the_checkout(installed, tmp_path):
    run(installed, "publish", "YOUR_NAME/affordance", "--space", "--dry-run", tmp_path)
    assert names(tmp_path / "space" / "affordance") == names(CHECKOUT / "affordance")
    assert names(tmp_path / "space") >= {"app.py", "checkpoints/default/model.safetensors"}
