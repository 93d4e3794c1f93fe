"""The `affordance` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from affordance.errors import InputError, ModelError

COMMANDS = {
    "app": "Open the app in a browser.",
    "ground": "Find where actions happen, on a photo, a folder of photos or a clip.",
    "evaluate": "Score a model on a labelled set.",
    "compare": "Score baselines and ablations side by side.",
    "report": "Put saved runs side by side, as a table and a figure.",
    "train": "Train a head on a labelled set.",
    "bench": "Time each stage on this machine.",
    "publish": "Upload a head to the Hugging Face Hub, or create a Space.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 failed, 2 wrong usage, 130 interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # verbs come in any script
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="affordance", description="Shows where on a photo an action happens, and why."
    )
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=purpose, description=purpose)
        if words[:1] == [name]:
            command = import_module(f"affordance.commands.{name}")
            command.add_arguments(subparser)
    args = parser.parse_args(words)
    try:
        return command.run(args)
    except (InputError, ModelError, OSError) as error:
        print(f"affordance: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("affordance: Interrupted.", file=sys.stderr)
        return 130
