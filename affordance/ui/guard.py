"""What a request may ask of the server.

Left to itself Gradio downloads any public URL that is sent as a file, to any component or to
`/file=`; decodes `data:` URLs of any size; and serves uploads back, GPS tags and all. So only the
routes that the page and its API use are let through, and a file is only ever one uploaded here.
"""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from gradio_client.utils import strip_invalid_filename_characters
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from affordance.inputs.limits import MAX_UPLOAD_BYTES
from affordance.ui.storage import Storage

TOO_LARGE = f"The file is larger than {MAX_UPLOAD_BYTES // 10**6} MB; save it smaller, as a JPEG."
NOT_UPLOADED = "Upload the photo itself; this server opens no URLs, and no files of its own."
_MAX_JSON_BYTES = 1_000_000
_TOO_LONG = f"The request is larger than {_MAX_JSON_BYTES // 10**6} MB; send a photo as an upload."
_FORM_BYTES = 10_000  # what a form adds to its file

SCRIPTS = "/page"
_FILE = "/gradio_api/file="
_READABLE = re.compile(
    r"/(|config/?|theme\.css|favicon\.ico|robots\.txt|manifest\.json|(assets|static)/.+)"
    rf"|{SCRIPTS}/\w+/\w+\.js"
    r"|/gradio_api/(info/?|openapi\.json|app_id/?|startup-events|queue/data|heartbeat/[^/]+"
    r"|call/(v2/)?(ground|page_quick|page_slow)/\w+)"
)
_POSTABLE = re.compile(
    r"/gradio_api/(queue/join|cancel|reset/?|call/(v2/)?(ground|page_quick|page_slow)/?)"
)


class Guard:
    """ASGI middleware in front of Gradio's routes."""

    def __init__(self, app: ASGIApp, storage: Storage) -> None:
        self._app, self._storage = app, storage

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            path = scope["path"].removeprefix(scope.get("root_path", "")) or "/"
            try:
                if scope["method"] in ("GET", "HEAD"):
                    self._check_reading(path)
                elif path == "/gradio_api/upload":
                    app = await self._upload(scope, receive)
                elif _POSTABLE.fullmatch(path):
                    receive = await self._checked_call(scope, receive)
                else:
                    raise HTTPException(404)
            except HTTPException as refusal:
                app = JSONResponse({"detail": refusal.detail}, refusal.status_code)
        await app(scope, receive, send)

    def _check_reading(self, path: str) -> None:
        is_result = path.startswith(_FILE) and self._storage.holds("results", path[len(_FILE) :])
        if not is_result and not _READABLE.fullmatch(path):
            raise HTTPException(404)

    async def _upload(self, scope: Scope, receive: Receive) -> JSONResponse:
        """Answer as Gradio's route does, but with a path that no other visitor shares."""
        request = _limited(scope, receive, MAX_UPLOAD_BYTES + _FORM_BYTES, TOO_LARGE)
        async with request.form(max_files=1, max_fields=1) as form:
            file = form.get("files")
            if not isinstance(file, UploadFile):
                raise HTTPException(400, "Send one file, in the form field “files”.")
            if (file.size or 0) > MAX_UPLOAD_BYTES:
                raise HTTPException(413, TOO_LARGE)

            def write(path: Path) -> None:
                with path.open("wb") as target:
                    shutil.copyfileobj(file.file, target)

            name = strip_invalid_filename_characters(Path(file.filename or "").name[-50:])
            path = await run_in_threadpool(
                self._storage.add, "uploads", name.strip(". ") or "photo", write
            )
        return JSONResponse([str(path)])

    async def _checked_call(self, scope: Scope, receive: Receive) -> Receive:
        """Read the body, check each file that it names, and return a channel that replays it."""
        body = await _limited(scope, receive, _MAX_JSON_BYTES, _TOO_LONG).body()
        try:
            paths = list(_paths(json.loads(body)))
        except (ValueError, RecursionError):
            raise HTTPException(400, "The request is not JSON.") from None
        if not all(self._storage.holds("uploads", path) for path in paths):
            raise HTTPException(400, NOT_UPLOADED)
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return replay


def _limited(scope: Scope, receive: Receive, limit: int, refusal: str) -> Request:
    """The request, refused once it declares or sends more than `limit` bytes."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise HTTPException(413, refusal)
        return message

    request = Request(scope, counting)
    if int(request.headers.get("content-length", 0)) > limit:
        raise HTTPException(413, refusal)
    return request


def _paths(value: object) -> Iterator[str]:
    """Gradio takes any object with a "path", at any depth, for a file."""
    if isinstance(value, dict):
        if "path" in value:
            yield str(value["path"])
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _paths(item)
