"""Copies into the built package the top-level files that the installed program needs."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

# The shipped heads, and what `affordance publish` uploads.
BUNDLED = (
    "checkpoints/default/*",
    "checkpoints/affordanything+/*",
    "assets/*-card.md",
    "app.py",
    "requirements.txt",
    "LICENSE",
)


class BuildWithBundled(build_py):
    def run(self) -> None:
        super().run()
        for pattern in BUNDLED:
            for source in Path().glob(pattern):
                target = Path(self.build_lib, "affordance", source)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)


setup(cmdclass={"build_py": BuildWithBundled})
