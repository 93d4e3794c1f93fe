"""`affordance publish`: a head on the Hugging Face Hub, and a Space that loads it."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from huggingface_hub import SpaceHardware

from affordance.downloads import HUB_PREFIX, hub_id, is_repo_id, locate
from affordance.errors import InputError
from affordance.files import atomic_folder
from affordance.presets import PRESETS, SHIPPED_HEADS

if TYPE_CHECKING:
    from affordance.methods.head import Head


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("repo", metavar="YOUR_NAME/NAME", help="the id of the model, and of the Space")
    add(
        "--model",
        default="default",
        help="a head's folder (default: the shipped head); with --space, also a Hub id",
    )
    add("--space", action="store_true", help="also create a Space that loads the head")
    add("--hardware", help="the Space's (default for a new one: zero-a10g, the free ZeroGPU)")
    add("--terms", metavar="TEXT", help="your training data's source and terms, for the card")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--public", action="store_true", help="for everyone (default for the shipped head)")
    either("--private", action="store_true", help="for you alone (default for any other head)")
    add("--dry-run", type=Path, metavar="DIR", help="write the files here and upload nothing")


def run(args: argparse.Namespace) -> int:
    from affordance.checkpoint import CONFIG, WEIGHTS
    from affordance.hosting import repos

    on_hub = hub_id(args.model)
    _check(args, on_hub)
    folder = SHIPPED_HEADS.get(args.model) or locate(args.model, (CONFIG, WEIGHTS))
    head, head_id = _portable_head(folder), on_hub or args.repo
    private = args.private or not (args.public or repos.is_shipped(head))
    with atomic_folder(args.dry_run) if args.dry_run else TemporaryDirectory() as staging:
        head_out, space_out = Path(staging, "head"), Path(staging, "space")
        if not on_hub:
            repos.write_head(head_out, folder, head, args.repo, args.terms)
        if args.space:
            repos.write_space(space_out, head.preset, args.repo, head_id)
        variable = hub_id(head_id, here=space_out) or HUB_PREFIX + head_id
        if not args.dry_run:
            _upload(args, None if on_hub else head_out, space_out, head_id, variable, private)
    if args.dry_run:
        print(f"Nothing was uploaded; the files are in {args.dry_run}.")
        print(f"They would be {'private' if private else 'public'}.")
    if args.dry_run and args.space:
        print(f"The Space would get the variable {repos.MODEL_VARIABLE}={variable}")
    return 0


def _check(args: argparse.Namespace, on_hub: str | None) -> None:
    if not is_repo_id(args.repo):
        raise InputError(f"“{args.repo}” is not a Hub id; give YOUR_NAME/NAME.")
    if args.model in PRESETS and args.model not in SHIPPED_HEADS:
        raise InputError(f"The preset “{args.model}” has no head; give one that `train` wrote.")
    if on_hub and not args.space:
        raise InputError(f"“{args.model}” is not a folder; give one that `train` wrote.")
    if args.hardware and not args.space:
        raise InputError("--hardware is a Space's: add --space.")
    if args.hardware and args.hardware not in (known := [kind.value for kind in SpaceHardware]):
        raise InputError(f"The Hub has no hardware “{args.hardware}”; it has {', '.join(known)}.")
    if args.dry_run and args.dry_run.exists() and any(args.dry_run.iterdir()):
        raise InputError(f"“{args.dry_run}” is not empty; give a new folder.")


def _portable_head(folder: Path) -> "Head":
    from affordance.checkpoint import load_head

    head = load_head(folder)
    for model in head.preset.models:
        if Path(model.id).is_dir() or not is_repo_id(model.id):
            raise InputError(
                f"This head reads a model from the folder “{model.id}”, which others could not"
                " load; train it on models from the Hub."
            )
    return head


def _upload(
    args: argparse.Namespace,
    head: Path | None,
    space: Path,
    head_id: str,
    variable: str,
    private: bool,
) -> None:
    """Whatever the Hub is likely to refuse comes before the first file."""
    from affordance.hosting import upload

    for kind, wanted in ("model", head), ("space", args.space):
        if wanted and (private or args.public):
            upload.check_visibility(args.repo, kind, private)
    address = upload.create_space(args.repo, private, args.hardware) if args.space else None
    if head:
        print(upload.upload_head(head, args.repo, private))
    if address:
        upload.upload_space(space, args.repo, variable)
        print(address)
    if private and not args.private:
        print("This is private, since the head is your own; see --public.", file=sys.stderr)
    if address and upload.is_private(head_id):
        print(
            f"The Space cannot load its private head yet. Create a token that may only read"
            f" {head_id} at https://huggingface.co/settings/tokens, and add it as the secret"
            f" HF_TOKEN at {address}/settings.",
            file=sys.stderr,
        )
