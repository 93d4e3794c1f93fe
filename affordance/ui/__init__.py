"""The Gradio app."""

import os
from collections.abc import Sequence
from pathlib import Path

from affordance.language.objects_file import ObjectsFile

__all__ = ["launch"]

_ALSO_OFFERED = "training-free", "affordanything", "affordanything+"
_GPU_SECONDS = 20  # a short claim gets a better place in ZeroGPU's queue


def launch(
    models: Sequence[str] = (),
    *,
    device: str | None = None,
    port: int | None = None,
    examples: Path | None = None,
    dataset: Path | None = None,
    runs: Sequence[Path] = (),
    cases: Path | None = None,
    objects: ObjectsFile | None = None,
) -> None:
    """Serve the page until interrupted. The arguments are those of `affordance app`."""
    gpu = None
    if os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true"):
        import spaces  # it patches torch, so it comes before anything that touches CUDA

        gpu = spaces.GPU(duration=_GPU_SECONDS)

    from affordance.ui.engine import Engine
    from affordance.ui.server import serving

    names = models or (os.environ.get("AFFORDANCE_MODEL") or "default", *_ALSO_OFFERED)
    engine = Engine(names, gpu, objects)
    if gpu:
        engine.load(device)  # ZeroGPU takes stock of the weights when the server starts
    with serving(engine, port, examples, dataset, runs, cases) as page:
        if not gpu:
            # Meanwhile the page is up, and shows the download's progress. A model that the user
            # named is loaded at once, so that a slip in its name shows in the terminal.
            engine.load(device, first_only=not models)
        page.block_thread()
