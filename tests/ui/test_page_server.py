"""The API, and the server as a public page."""

import gc
import json
import re
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import numpy as np
import pytest
from gradio_client.exceptions import AppError
from PIL import ExifTags, Image
from serving import drawn_photo, engine_of, ground, saved, served

from affordance import InputError, ModelError
from affordance.inputs.limits import MAX_UPLOAD_BYTES
from affordance.output import export
from affordance.ui import server, storage
from affordance.ui.engine import Engine
from affordance.ui.guard import NOT_UPLOADED, TOO_LARGE

pytestmark = pytest.mark.slow

http = httpx.Client(timeout=60, headers={"Connection": "close"})  # servers reuse each other's ports


@pytest.fixture(scope="module")
def url(tiny, tmp_path_factory):
    with served(engine_of(default=tiny), tmp_path_factory.mktemp("server")) as url:
        yield url


@pytest.fixture
def photo(tmp_path):
    return saved(drawn_photo(), tmp_path / "photo.png")


def upload(url, data, name="photo.png"):
    return http.post(f"{url}gradio_api/upload", files={"files": (name, data)})


def as_file(path):
    return {"path": str(path), "meta": {"_type": "gradio.FileData"}}


def call(url, *data):
    return http.post(f"{url}gradio_api/call/ground", json={"data": data})


def outcome(url, response):
    events = http.get(f"{url}gradio_api/call/ground/{response.json()['event_id']}")
    return json.loads(events.text.rpartition("data: ")[2])


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_ground_is_the_only_endpoint_and_the_server_is_private(url):
    assert url.startswith("http://127.0.0.1:")
    assert list(http.get(f"{url}gradio_api/info").json()["named_endpoints"]) == ["/ground"]
    assert http.get(f"{url}config").json()["analytics_enabled"] is False


def test_ground_gives_the_librarys_answer_upright_and_without_tags(url, tiny, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N"
    photo = saved(drawn_photo(), tmp_path / "turned.jpg", exif=exif)
    heatmap, summary = ground(url, photo, "Pick_Up")
    result = tiny.ground(photo, "pick up")
    assert (heatmap.format, heatmap.mode, heatmap.size) == ("PNG", "L", (160, 240))
    assert not heatmap.getexif()
    np.testing.assert_allclose(np.asarray(heatmap) / 255, result.heatmap, atol=0.51 / 255)
    assert summary == export.summary(result)


def test_bad_input_gets_its_sentence(url, photo, tmp_path):
    (tmp_path / "notes.jpg").write_text("not a photo")
    with pytest.raises(AppError, match=r"“notes\.jpg” is damaged or not an image"):
        ground(url, tmp_path / "notes.jpg")
    with pytest.raises(AppError, match="Type an action in words"):
        ground(url, photo, "?!")


def test_a_list_of_actions_is_refused_as_the_library_does(url, tiny, photo):
    with pytest.raises(InputError) as library:
        tiny.ground(photo, "stir, hold")
    with pytest.raises(AppError) as api:
        ground(url, photo, "stir, hold")
    assert api.value.message == str(library.value)


def test_a_sentence_with_a_comma_is_one_phrase(url, photo):
    summary = ground(url, photo, "To cut bread, where do I hold it?")[1]
    assert summary["phrase"] == "to cut bread, where do i hold it"


def test_the_api_names_no_folder_of_the_servers(url, photo):
    (path,) = upload(url, photo.read_bytes()).json()
    Path(path).unlink()
    error = outcome(url, call(url, as_file(path), "cut"))["error"]
    assert error.startswith("“photo.png” does not exist")


def drawn(url, **visit):
    request = {"data": ["draw", {"visit": visit}]}
    event = http.post(f"{url}gradio_api/call/page_quick", json=request).json()["event_id"]
    events = http.get(f"{url}gradio_api/call/page_quick/{event}")
    return json.loads(events.text.rpartition("data: ")[2])[0]


def test_a_model_is_offered_without_its_folder_and_no_other_can_be_named(tmp_path):
    names = [str(tmp_path / folder / "mine") for folder in "ab"]
    with served(Engine([*names, "lab/head"]), tmp_path) as url:
        html = drawn(url, model=names[1])["views"]["models"]
    offered = re.findall('name="model" value="([^"]+)"[^>]*?(checked)?>', html)
    assert offered == [("mine", "checked"), ("mine (2)", ""), ("lab/head", "")]
    assert str(tmp_path) not in html


def test_a_visit_that_the_server_cannot_draw_says_why(url):
    assert drawn(url, photo="of an earlier server") == {"gone": True}
    assert drawn(url, opacity=7)["invalid"]


def test_running_out_of_memory_fails_one_query(url, tiny, photo, monkeypatch):
    def full(photo):
        raise ModelError("The GPU ran out of memory.")

    with monkeypatch.context() as patch, pytest.raises(AppError, match="ran out of memory"):
        patch.setattr(tiny, "glance", full)
        ground(url, photo)
    assert ground(url, photo)[1]["phrase"] == "cut"


def test_eight_visitors_at_once_get_what_each_gets_alone(url, tiny, tmp_path):
    photos = []
    for seed in range(8):
        (tmp_path / str(seed)).mkdir()
        photos.append(saved(drawn_photo(seed, (200 + seed, 150)), tmp_path / f"{seed}/photo.png"))
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda photo: ground(url, photo), photos))
    for photo, (heatmap, _) in zip(photos, answers, strict=True):
        assert np.array_equal(heatmap, export.heatmap_image(tiny.ground(photo, "cut")))


def test_no_url_is_fetched(url):
    asked = []

    class Witness(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Witness) as witness:
        threading.Thread(target=witness.serve_forever, daemon=True).start()
        target = f"http://127.0.0.1:{witness.server_port}/photo.png"
        refusals = [
            call(url, as_file(target), "cut"),
            call(url, None, [{"deep": as_file(target)}]),
            http.post(
                f"{url}gradio_api/queue/join",
                json={"data": [as_file(target)], "fn_index": 0, "session_hash": "a"},
            ),
        ]
        for route in ("file=", "file/", "proxy="):
            assert http.get(f"{url}gradio_api/{route}{target}").status_code == 404
        witness.shutdown()
    assert [refusal.json()["detail"] for refusal in refusals] == [NOT_UPLOADED] * 3
    assert not asked


def test_no_file_of_the_servers_is_read(url, photo):
    (uploaded,) = upload(url, photo.read_bytes()).json()
    climbing = f"{Path(uploaded).parent}{'/..' * 20}{photo}"
    for path in (photo, climbing):
        assert call(url, as_file(path), "cut").json()["detail"] == NOT_UPLOADED
        assert http.get(f"{url}gradio_api/file={path}").status_code == 404
    assert outcome(url, call(url, str(photo), "cut"))["error"] == NOT_UPLOADED


def test_an_upload_is_never_served_or_shared(url, photo):
    (first,), (second,) = (upload(url, photo.read_bytes()).json() for _ in range(2))
    assert first != second
    assert http.get(f"{url}gradio_api/file={first}").status_code == 404
    assert http.get(f"{url}gradio_api/deep_link?session_hash=a").status_code == 404


@pytest.mark.parametrize("name", ["../../up.png", "..", "写真 1.PNG", "x" * 400, "<b>.png"])
def test_any_file_name_lands_in_its_own_folder(url, photo, name):
    (path,) = upload(url, photo.read_bytes(), name).json()
    assert Path(path).parent.parent.name == "uploads"
    assert Path(path).read_bytes() == photo.read_bytes()


def test_size_limits_hold_for_api_clients(url):
    assert upload(url, bytes(MAX_UPLOAD_BYTES + 1)).json()["detail"] == TOO_LARGE
    undeclared = (bytes(100_000) for _ in range(11))
    assert http.post(f"{url}gradio_api/queue/join", content=undeclared).status_code == 413
    inline = {"url": "data:image/png;base64," + "A" * 2_000_000}
    assert call(url, inline, "cut").status_code == 413


def test_a_full_queue_says_so(tiny, photo, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "MAX_WAITING", 2)
    engine = engine_of(default=tiny)
    engine.loaded.clear()  # so that nothing finishes
    with served(engine, tmp_path) as url:
        file = as_file(upload(url, photo.read_bytes()).json()[0])
        responses = [call(url, file, "cut") for _ in range(6)]
        engine.loaded.set()
        assert "Queue is full" in responses[-1].json()["detail"]
        assert outcome(url, responses[0])[1]["phrase"] == "cut"


def test_uploads_and_results_are_deleted_on_a_timer(tiny, photo, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "SWEEP_SECONDS", 0.05)
    with served(engine_of(default=tiny), tmp_path) as url:
        ground(url, photo)
        assert len(list(tmp_path.glob("gradio/**/*.png"))) == 2
        monkeypatch.setattr(storage, "LIFETIME_SECONDS", 0)
        wait_until(lambda: not list(tmp_path.glob("gradio/*/*/*")))
    assert not list(tmp_path.glob("gradio/*"))


def test_memory_and_disk_level_off(tiny, tmp_path, monkeypatch):
    for bound in ("storage.MAX_FILES", "server.MAX_SESSIONS", "engine.MAX_SCENES"):
        monkeypatch.setattr(f"affordance.ui.{bound}", 4)
    photo = saved(drawn_photo(size=(64, 48)), tmp_path / "photo.png").read_bytes()

    def ask(_):
        file = as_file(upload(url, photo).json()[0])  # each upload is a new photo to the server
        assert outcome(url, call(url, file, "cut"))[1]["size"] == [64, 48]

    def held_after(queries):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(ask, range(queries)))
        gc.collect()
        return tracemalloc.get_traced_memory()[0], len(list(tmp_path.glob("gradio/**/*")))

    with served(engine_of(default=tiny), tmp_path) as url:
        held_after(5)  # enough to reach every bound
        tracemalloc.start()  # it slows everything, so it sees only the last queries
        try:
            (memory, files), (memory_later, files_later) = held_after(6), held_after(10)
        finally:
            tracemalloc.stop()
    assert memory_later < 1.2 * memory
    assert files_later == files


def test_a_shared_server_has_no_folder_of_cases(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_SERVER_NAME", "0.0.0.0")
    refused = pytest.raises(InputError, match="cases are downloads")
    with refused, server.serving(engine_of(default=tiny), cases=tmp_path):
        pass
