"""What the page's script can ask of the server. Each request brings the whole visit."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import gradio as gr
from pydantic import TypeAdapter, ValidationError

from affordance.errors import InputError
from affordance.evaluation.gallery import Filters
from affordance.ui import adjust, answer, correct, explain, gallery, keep, stages
from affordance.ui.answers import Answered, Answers
from affordance.ui.cases import Cases
from affordance.ui.engine import Engine
from affordance.ui.messages import error_message, model_label
from affordance.ui.photos import PhotoGoneError, Photos
from affordance.ui.runs import RunIndex
from affordance.ui.storage import Storage
from affordance.ui.visit import Visit

Json = dict[str, Any]

_VISIT, _FILTERS = TypeAdapter(Visit), TypeAdapter(Filters)


@dataclass(frozen=True)
class Endpoints:
    engine: Engine
    storage: Storage
    photos: Photos
    answers: Answers
    cases: Cases
    runs: RunIndex | None

    def build(self) -> None:
        """Two queues, so that the page is still drawn while every worker is busy."""
        quick = {"draw": self._draw, "stages": self._stages, "gallery": self._gallery}
        slow = {
            "work": self._work,
            "upload": lambda data, _: {"photo": self.photos.add_upload(data["upload"])},
            "pair": self._pair,
            "pick": self._pick,
            "figure": lambda data, _: self._download(keep.figure, data),
            "bundle": lambda data, _: self._download(keep.bundle, data),
            "save": self._save,
            "cases": lambda data, request: _outcome(*self.cases.saved(data["token"], request)),
        }
        for name, jobs in ("page_quick", quick), ("page_slow", slow):
            gr.api(_serving(jobs), api_name=name, api_visibility="private")

    def _answered(self, data: Json) -> Answered:
        visit = _VISIT.validate_python(data["visit"])
        return self.answers.known(visit, self.photos[visit.photo] if visit.photo else None)

    def _draw(self, data: Json, request: gr.Request) -> Json:
        engine, answered = self.engine, self._answered(data)
        model, focused = self.answers.waiting_for(answered), answered.focused
        views = {
            "answer": answer.draw(answered),
            "models": adjust.draw_models(engine, answered),
            "explanation": explain.draw(answered),
            "adjust": adjust.draw(engine, answered),
            "corrections": correct.draw(engine, answered),
        }
        return {
            "views": views,
            "refusal": answered.refusal,
            "more": bool(model),
            "busy": self._busy(answered, model) if model else "",
            "staged": focused.tag if focused and focused.final else "",
        }

    def _busy(self, answered: Answered, model: str) -> str:
        if model not in self.engine.grounders:
            return self.engine.progress()
        if not answered.photo or not answered.answers:
            return ""
        prefix = f"{model_label(model)}: " * (len(answered.models) > 1)
        if self.engine.is_glanced(answered.photo, model):
            return f"{prefix}Finding objects and their parts…"
        return f"{prefix}Looking at the photo…"

    def _stages(self, data: Json, request: gr.Request) -> Json:
        return {"html": stages.draw(self._answered(data))}

    def _work(self, data: Json, request: gr.Request) -> Json:
        self.answers.advance(self._answered(data))
        return {}

    def _pick(self, data: Json, request: gr.Request) -> Json:
        photo = self.photos[data["visit"]["photo"]]
        if data["model"] not in self.engine.grounders:
            raise InputError("The model is still loading; try again in a moment.")
        x, y = (share * side for share, side in zip(data["point"], photo.size, strict=True))
        return {"box": [float(value) for value in self.engine.box_at(photo, data["model"], x, y)]}

    def _download(self, write: Callable[[Storage, Answered], Path], data: Json) -> Json:
        answered = self._answered(data)
        with self.engine.job_slots:
            return _outcome("", write(self.storage, answered))

    def _save(self, data: Json, request: gr.Request) -> Json:
        photo = self.photos[data["visit"]["photo"]]
        with self.engine.job_slots:
            return _outcome(*self.cases.save(photo, data["painting"], data["token"], request))

    def _gallery(self, data: Json, request: gr.Request) -> Json:
        assert self.runs
        filters = _FILTERS.validate_python(data)
        return gallery.draw(self.runs, data.get("run", ""), data.get("earlier", ""), filters)

    def _pair(self, data: Json, request: gr.Request) -> Json:
        assert self.runs
        return gallery.open_pair(self.engine, self.photos, self.runs[data["run"]], data["pair"])


def _serving(jobs: dict[str, Any]) -> Callable[..., Json]:
    def serve(job: str, data: dict[str, Any], request: gr.Request) -> dict[str, Any]:
        try:
            return jobs[job](data, request)
        except PhotoGoneError:
            return {"gone": True}
        except ValidationError:  # such as one that another version of the page has stored
            return {"error": "This visit could not be restored; start again.", "invalid": True}
        except Exception as error:
            return {"error": error_message(error)}

    return serve


def _outcome(text: str, file: Path | None) -> Json:
    """For the status line, with a file of the results for the browser to fetch."""
    url = file and f"gradio_api/file={quote(str(file))}"
    return {"text": text, "url": url, "name": file and file.name}
