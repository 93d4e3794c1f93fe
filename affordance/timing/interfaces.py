"""One lap of each feature, printed as soon as it is measured."""

import io
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO
from unittest.mock import patch

from affordance.experiments.speed import PHRASES, VERB, Clock, timing_row
from affordance.grounder import Grounder
from affordance.output.export import write_zip
from affordance.output.figure import stages_figure
from affordance.presets import GROUNDING_DINO, PRESETS
from affordance.timing import CLUTTERED, PLAIN, SHIPPED
from affordance.timing.material import COUNT, Material, write_material
from affordance.ui.client import visiting

BARE_IMPORTS = "import torch; from transformers import Dinov2Model"
_IMPORTS, _WHOLE = "a process that only imports the libraries", "a whole ground process"
_WARM_UP = SHIPPED["astronaut"]

Command = Callable[[list[str]], object]
"""Runs what follows `affordance` on a command line, in this process."""


class _PrintingClock(Clock):
    def __init__(self, file: TextIO) -> None:
        super().__init__()
        self._file = file

    def add(self, name: str, seconds: float) -> None:
        super().add(name, seconds)
        ratio = f"{seconds / self.laps[_IMPORTS][0]:5.2f}× as long" if name == _WHOLE else ""
        print(timing_row(f"  {name}", seconds, ratio), file=self._file, flush=True)


@dataclass(frozen=True)
class _Bench:
    model: str
    grounder: Grounder
    command: Command
    clock: Clock
    root: Path
    made: Material

    def library(self) -> None:
        photos = {
            "a thumbnail": self.made.thumbnail,
            "a 48-megapixel JPEG": self.made.large,
            "a cluttered photo": CLUTTERED,
            "a plain photo": PLAIN,
        }
        self.grounder.ground(_WARM_UP, VERB)
        for name, path in photos.items():
            with self.clock(name):
                _ = (result := self.grounder.ground(path, VERB)).heatmap
        with self.clock("a plain photo, eight actions"):
            scene = self.grounder.look(PLAIN)
            _ = [scene.ground(phrase).heatmap for phrase in (VERB, *PHRASES)]
        with self.clock("a result as a zip"):
            write_zip(result, self.root / "result.zip")
        with self.clock("a result as a figure"):
            stages_figure(result)

    def command_line(self) -> None:
        def words(out: str, name: str, *arguments: object) -> list[str]:
            model = "--from" if name == "train" else "--model", self.model
            options = *model, "--device", self.grounder.device, "--out", self.root / "out" / out
            return [name, *map(str, (*arguments, *options))]

        made, whole = self.made, ["-m", "affordance", *words("whole", "ground", PLAIN, VERB)]
        for name, arguments in (_IMPORTS, ["-c", BARE_IMPORTS]), (_WHOLE, whole):
            with self.clock(name):
                done = subprocess.run([sys.executable, *arguments], capture_output=True)
                if done.returncode:
                    raise ChildProcessError(f"{name}: {done.stderr.decode(errors='replace')}")
        folder = words("folder", "ground", made.folder, VERB)
        commands = {
            "ground, a 48-megapixel JPEG": words("large", "ground", made.large, VERB),
            f"ground, a folder of {COUNT} photos": folder,
            "those results exported as COCO": [*folder, "--export", "coco"],
            f"ground, a clip of {COUNT} frames": words("clip", "ground", made.clip, VERB),
            f"evaluate, {COUNT} pairs": words("run", "evaluate", made.dataset),
        }
        if self.grounder.head:
            commands[f"train --from, {COUNT} pairs"] = words("head", "train", made.dataset)
        for number, (name, command) in enumerate(commands.items()):
            os.environ["AFFORDANCE_CACHE"] = str(self.root / f"cache-{number}")
            with self.clock(name), redirect_stderr(io.StringIO()):
                self.command(command)

    def served(self) -> None:
        with visiting(self.model, self.grounder.device, self.root / "server") as visitor:
            with self.clock("/ground through gradio_client"):
                visitor.ground(PLAIN, VERB)
            with self.clock("page: upload to final heatmap"):
                with self.clock("page: upload to provisional heatmap"):
                    visitor.ask(PLAIN, VERB)
                    visitor.wait_for("provisional")
                visitor.wait_for("final")
            with self.clock("page: a changed setting"):
                visitor.change(grid=4)
                visitor.wait_for("final")

    def presets(self) -> None:
        for name, preset in PRESETS.items():
            if preset.detector.kind == GROUNDING_DINO.kind:
                continue
            grounder = Grounder.load(name, device=self.grounder.device)
            grounder.ground(_WARM_UP, VERB)
            with self.clock(name):
                _ = grounder.ground(PLAIN, VERB).heatmap


def time_all(model: str, grounder: Grounder, command: Command) -> None:
    """`grounder` is the loaded `model`. All that is written goes to a temporary folder."""
    with TemporaryDirectory() as folder, patch.dict(os.environ):
        root, clock = Path(folder), _PrintingClock(sys.stdout)
        bench = _Bench(model, grounder, command, clock, root, write_material(root, VERB))
        sections = {
            "Library": bench.library,
            "Command line; after two rows, with the models loaded": bench.command_line,
            "API and page, on a plain photo": bench.served,
            "Presets, on a plain photo": bench.presets,
        }
        for title, section in sections.items():
            print(f"\n{title}", flush=True)
            with redirect_stdout(io.StringIO()):
                section()
