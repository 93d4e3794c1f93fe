"""Photos that give a first result in one click."""

from pathlib import Path

from affordance.datasets import load_dataset
from affordance.datasets.folders import PAIRS_FILE
from affordance.errors import InputError
from affordance.files import package_folder
from affordance.inputs import PHOTO_SUFFIXES

MAX_EXAMPLES = 8

# scikit-image installs these files, so nothing is downloaded.
_SHIPPED = (
    ("motorcycle_left.png", "sit on"),
    ("coffee.png", "drink from"),
    ("astronaut.png", "What protects my head?"),
    ("motorcycle_left.png", "open the boxes"),
    ("coins.png", "pick up the largest coin"),
    ("motorcycle_left.png", "steer, roll, refuel"),
    ("camera.png", "What holds the camera up?"),
    ("coffee.png", "cut"),  # not found
)


def find_examples(folder: Path | None) -> list[tuple[Path, str]]:
    """(photo, phrase): a folder's `pairs.csv`, else its photos with "hold"; by default ours."""
    if folder is None:
        return [(package_folder("skimage") / "data" / name, verb) for name, verb in _SHIPPED]
    if (folder / PAIRS_FILE).is_file():
        found = [(pair.photo, pair.affordance) for pair in load_dataset(folder).rows]
    else:
        photos = [path for path in folder.glob("[!.]*") if path.suffix.lower() in PHOTO_SUFFIXES]
        found = [(path, "hold") for path in sorted(photos)]
    if not found:
        raise InputError(f"There are no photos in “{folder}”; give a folder that holds some.")
    return found[:MAX_EXAMPLES]
