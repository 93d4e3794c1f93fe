"""A visitor without a browser, on a server of its own, for timing the API and the page."""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal
from unittest.mock import patch

import httpx
from gradio_client import Client, handle_file

from affordance.errors import ModelError
from affordance.ui.cases import LOOPBACK
from affordance.ui.engine import Engine
from affordance.ui.server import serving


class Visitor:
    """It makes the requests that `static/draw.js` and `static/server.js` make."""

    def __init__(self, api: Client, http: httpx.Client, model: str) -> None:
        self._api, self._http, self._model = api, http, model
        self._visit: dict[str, Any] = {}

    def ground(self, photo: Path, phrase: str) -> None:
        self._api.predict(handle_file(photo), phrase, api_name="/ground")

    def ask(self, photo: Path, phrase: str) -> None:
        sent = self._http.post("upload", files={"files": (photo.name, photo.read_bytes())})
        added = self._call("page_slow", "upload", upload=sent.raise_for_status().json()[0])
        self._visit = {"photo": added["photo"]["key"], "text": phrase}

    def change(self, **settings: float) -> None:
        self._visit["settings"] = {self._model: settings}

    def wait_for(self, state: Literal["provisional", "final"]) -> None:
        """Until the answer has been drawn in this state."""
        while not self._is_drawn(state):
            self._call("page_slow", "work", visit=self._visit)

    def _is_drawn(self, state: str) -> bool:
        page = self._call("page_quick", "draw", visit=self._visit)
        drawn = f'class="panel focused {state}"' in page["views"]["answer"]
        if not drawn and not page["more"]:
            raise ModelError(f"The page gave no {state} heatmap.")
        return drawn

    def _call(self, queue: str, job: str, **data: object) -> Any:
        queued = self._http.post(f"call/{queue}", json={"data": [job, data]}).raise_for_status()
        events = self._http.get(f"call/{queue}/{queued.json()['event_id']}").raise_for_status()
        reply = json.loads(events.text.rpartition("\ndata: ")[2])[0]
        if "error" in reply:
            raise ModelError(reply["error"])
        return reply


@contextmanager
def visiting(model: str, device: str, folder: Path) -> Iterator[Visitor]:
    """The server is on loopback, whatever the environment says. All files go under `folder`."""
    engine = Engine([model])
    engine.load(device)
    private = {
        "GRADIO_SERVER_NAME": LOOPBACK[0],
        "GRADIO_SHARE": "False",
        "GRADIO_ANALYTICS_ENABLED": "False",
        "GRADIO_TEMP_DIR": str(folder),
        "no_proxy": "*",
    }
    with patch.dict(os.environ, private), serving(engine, cases=folder / "cases") as page:
        url = str(page.local_url)
        api = Client(url, verbose=False, download_files=folder, analytics_enabled=False)
        with closing(api), httpx.Client(base_url=f"{url}gradio_api", timeout=None) as http:
            yield Visitor(api, http, engine.names[0])
