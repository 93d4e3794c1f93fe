"""Starting the server, with its limits."""

import mimetypes
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import gradio as gr
from gradio.utils import get_upload_folder
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from affordance.errors import InputError
from affordance.inputs.limits import MAX_UPLOAD_BYTES
from affordance.ui import storage
from affordance.ui.answers import Answers
from affordance.ui.cases import LOOPBACK, Cases
from affordance.ui.endpoints import Endpoints
from affordance.ui.engine import Engine
from affordance.ui.guard import Guard
from affordance.ui.markup import STATIC
from affordance.ui.page import SCRIPT_ROUTE, THEME, build_page
from affordance.ui.photos import Photos
from affordance.ui.runs import RunIndex

MAX_WAITING = 32
MAX_RUNNING = 16
MAX_SESSIONS = 64
"""Gradio makes one for each call."""
SWEEP_SECONDS = 60


@contextmanager
def serving(
    engine: Engine,
    port: int | None = None,
    examples: Path | None = None,
    dataset: Path | None = None,
    runs: Sequence[Path] = (),
    cases: Path | None = None,
) -> Iterator[gr.Blocks]:
    """Serve the page from a thread. On leaving, stop and delete what visitors left."""
    host = os.environ.get("GRADIO_SERVER_NAME") or LOOPBACK[0]
    if host.strip("[]") in LOOPBACK:
        cases = (cases or Path("cases")).resolve()
    elif cases:
        raise InputError(f"On {host} the page is shared, so cases are downloads; drop --cases.")
    # Gradio takes and serves files only under its own folder.
    files = storage.Storage(Path(get_upload_folder()))
    endpoints = Endpoints(
        engine,
        files,
        Photos(engine, files, examples),
        Answers(engine),
        Cases(engine, files, cases),
        RunIndex(dataset, runs) if dataset or runs else None,
    )
    page = build_page(endpoints)
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it text, which no browser runs
    scripts = Mount(SCRIPT_ROUTE, StaticFiles(directory=STATIC))
    # By default Gradio sums up all requests so far after each, which makes a slider ever slower.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", "10000")
    page.queue(max_size=MAX_WAITING, default_concurrency_limit=MAX_RUNNING, api_open=False)
    stopped = threading.Event()
    try:
        page.launch(
            server_name=host,
            server_port=port,
            prevent_thread_lock=True,
            app_kwargs={"middleware": [Middleware(Guard, files)], "routes": [scripts]},
            max_file_size=MAX_UPLOAD_BYTES,
            state_session_capacity=MAX_SESSIONS,
            ssr_mode=False,  # on Spaces it would put a Node server in front of the guard
            mcp_server=False,
            enable_monitoring=False,
            run_history=False,
            footer_links=["api"],
            theme=THEME,
        )
        threading.Thread(target=_sweep, args=(endpoints, page, stopped), daemon=True).start()
        yield page
    finally:
        stopped.set()
        page.close(verbose=False)
        files.close()


def _sweep(endpoints: Endpoints, page: gr.Blocks, stopped: threading.Event) -> None:
    while not stopped.wait(SWEEP_SECONDS):
        before = time.time() - storage.LIFETIME_SECONDS
        endpoints.storage.expire(before)
        endpoints.photos.expire()
        endpoints.answers.expire()
        endpoints.engine.expire()
        # Gradio keeps the last value of each output, pictures included, and has no timer for them.
        held = page.state_holder
        for key, used in list(held.time_last_used.items()):
            if used.timestamp() < before:
                held.session_data.pop(key, None)
                held.time_last_used.pop(key, None)
