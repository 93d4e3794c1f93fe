"""Checking, loading and saving a head. Weights are read from safetensors alone."""

import hashlib
import json

from safetensors import SafetensorError
from safetensors.torch import load, save

from affordance.downloads import locate
from affordance.errors import InputError
from affordance.files import StrPath, atomic_folder
from affordance.methods.head import FORMAT_VERSION, Head

CONFIG, WEIGHTS = "config.json", "model.safetensors"


def load_head(source: StrPath) -> Head:
    """Load and check a head, without its backbones."""
    folder = locate(source, (CONFIG, WEIGHTS))
    for name in CONFIG, WEIGHTS:
        if not (folder / name).is_file():
            raise InputError(f"The head {source} has no {name}: give a folder that `train` wrote.")
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        if (version := config["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"The head {source} has format {version}, and this release reads up to "
                f"{FORMAT_VERSION}: upgrade Affordance."
            )
        head = Head(config)
        float(config["found_threshold"])
        head.load_state_dict(load((folder / WEIGHTS).read_bytes()))
        if not all(tensor.isfinite().all() for tensor in head.state_dict().values()):
            raise ValueError("weights that are not finite")
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"The head {source} is damaged, or not one of Affordance's: copy or train it again."
        ) from error
    return head.requires_grad_(False).eval()


def save_head(head: Head, folder: StrPath) -> None:
    """As `save_pretrained`, which would hide a full disk and let only the owner read."""
    with atomic_folder(folder) as draft:
        (draft / CONFIG).write_text(json.dumps(head.config, sort_keys=True, indent=2))
        (draft / WEIGHTS).write_bytes(_stored(head))


def fingerprint(head: Head) -> str:
    """The SHA-256 of the weights."""
    return hashlib.sha256(_stored(head)).hexdigest()


def _stored(head: Head) -> bytes:
    """In float16 if that changes no weight."""
    tensors = {name: tensor.contiguous() for name, tensor in head.state_dict().items()}
    if all(tensor.half().float().equal(tensor) for tensor in tensors.values()):
        tensors = {name: tensor.half() for name, tensor in tensors.items()}
    return save(tensors)
