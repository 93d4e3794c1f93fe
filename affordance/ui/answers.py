"""From a visit to its answers: those that are known, and the work that the others need."""

import threading
from dataclasses import dataclass, field, replace
from functools import cached_property

from affordance.drawing.colours import scale_top
from affordance.errors import InputError
from affordance.hashes import digest
from affordance.inputs import read_phrases
from affordance.result import Result
from affordance.ui.engine import Engine, GroundingRequest, OpenedPhoto
from affordance.ui.messages import error_message
from affordance.ui.storage import ExpiringCache
from affordance.ui.visit import Look, SwitchedOff, Visit

MAX_TABS = 64
_SPARE = 3
"""Answers that a tab keeps besides those that it shows."""


@dataclass(frozen=True)
class PageAnswer:
    """One panel of the page. With neither a result nor a failure, it is still being worked on."""

    request: GroundingRequest
    tag: str
    """The same for as long as the objects keep their ids: for one photo, model and query."""
    off: dict[int, SwitchedOff]
    result: Result | None = None
    failure: str = ""

    @property
    def final(self) -> Result | None:
        return self.result if self.result and not self.result.provisional else None

    @property
    def pending(self) -> bool:
        return not (self.final or self.failure)


@dataclass(frozen=True)
class Answered:
    """A visit, with what is known of it now. Every view is drawn from this."""

    visit: Visit
    photo: OpenedPhoto | None
    models: list[str]
    answers: list[PageAnswer]
    """Phrase by phrase."""
    refusal: str = ""
    """Why the text is no phrase."""

    @cached_property
    def focused(self) -> PageAnswer | None:
        model, phrase = self.visit.focus
        return max(
            self.answers,
            key=lambda answer: (answer.request.phrase == phrase, answer.request.model == model),
            default=None,
        )

    @property
    def look(self) -> Look:
        look = self.visit.look
        return look if self.focused and self.focused.tag == look.tag else Look()

    def top(self, model: str) -> float:
        """Where a model's colour scale ends. Two models' values do not compare."""
        results = [each.result for each in self.answers if each.request.model == model]
        return scale_top(*(result.coarse_heatmap for result in results if result))


@dataclass
class _Tab:
    """A tab's last outcomes, by photo and request. They only spare work."""

    results: dict[tuple[str, GroundingRequest], Result] = field(default_factory=dict)
    failures: dict[tuple[str, GroundingRequest | str], str] = field(default_factory=dict)
    """Of a request, or of all that a model is asked."""
    attempt: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Answers:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._tabs = ExpiringCache[_Tab](MAX_TABS)

    def known(self, visit: Visit, photo: OpenedPhoto | None) -> Answered:
        """Quick: it looks at no photo. A changed setting and a provisional guess are computed."""
        models = visit.models(self._engine.names)
        if not photo or not visit.text.strip():
            return Answered(visit, photo, models, [])
        try:
            phrases = read_phrases(visit.text)
        except InputError as error:
            return Answered(visit, photo, models, [], str(error))
        tab = self._tab(visit)
        asked = [self._ask(visit, photo, model, phrase) for phrase in phrases for model in models]
        answers = [self._recall(tab, photo, answer) for answer in asked]
        with tab.lock:
            shown = {(photo.key, answer.request) for answer in answers}
            for key in [key for key in tab.results if key not in shown][:-_SPARE]:
                del tab.results[key]
        return Answered(visit, photo, models, answers)

    def waiting_for(self, answered: Answered) -> str | None:
        """The model whose work comes next. It starts on a photo while the action is typed."""
        engine, photo = self._engine, answered.photo
        if answered.answers:
            return next((each.request.model for each in answered.answers if each.pending), None)
        failures = self._tab(answered.visit).failures
        for model in answered.models:
            ahead = photo and not engine.worker and not engine.is_prepared(photo, model)
            failed = (photo.key if photo else "", model) in failures
            if (ahead or model not in engine.grounders) and not failed:
                return model
        return None

    def advance(self, answered: Answered) -> None:
        """Take one slow step. The browser asks for each, so work that is out of date ends there."""
        engine, photo, tab = self._engine, answered.photo, self._tab(answered.visit)
        if not (model := self.waiting_for(answered)):
            return
        try:
            if model not in engine.grounders:
                engine.wait_for(model, seconds=1)
            elif photo and not engine.worker and not engine.is_prepared(photo, model):
                engine.look_further(photo, model)
            elif photo:
                own = [
                    a.request for a in answered.answers if a.pending and a.request.model == model
                ]
                self._answer(tab, photo, own if engine.worker else own[:1])  # one trip to a GPU
        except Exception as error:
            tab.failures[photo.key if photo else "", model] = error_message(error)

    def expire(self) -> None:
        self._tabs.expire()

    def _tab(self, visit: Visit) -> _Tab:
        tab = self._tabs.get(visit.tab, _Tab)
        if visit.attempt > tab.attempt:
            tab.attempt, tab.failures = visit.attempt, {}
        return tab

    def _ask(self, visit: Visit, photo: OpenedPhoto, model: str, phrase: str) -> PageAnswer:
        reading = visit.readings.get(phrase) if self._engine.reads(model) else None
        tag = digest(photo.digest, model, phrase, visit.boxes, reading)[:16]
        off = visit.off.get(tag, {})
        overrides = *sorted(visit.settings.get(model, {}).items()), ("without_objects", (*off,))
        return PageAnswer(
            GroundingRequest(model, phrase, visit.boxes, reading, overrides), tag, off
        )

    def _recall(self, tab: _Tab, photo: OpenedPhoto, answer: PageAnswer) -> PageAnswer:
        engine, request = self._engine, answer.request
        key, search = (photo.key, request), replace(request, overrides=())
        with tab.lock:
            searched = any(
                (of, replace(other, overrides=())) == (photo.key, search) and not result.provisional
                for (of, other), result in tab.results.items()
            )
        if key not in tab.results and key not in tab.failures and not engine.worker:
            if engine.is_prepared(photo, request.model):
                if searched:
                    self._answer(tab, photo, [request])
            else:
                self._guess(tab, photo, request)
        result = tab.results.get(key)
        if result and not result.provisional:
            return replace(answer, result=result)
        failure = tab.failures.get(key) or tab.failures.get((photo.key, request.model), "")
        return replace(answer, result=None if failure else result, failure=failure)

    def _guess(self, tab: _Tab, photo: OpenedPhoto, request: GroundingRequest) -> None:
        try:
            if guess := self._engine.guess(photo, request):
                with tab.lock:
                    tab.results.setdefault((photo.key, request), guess)
        except Exception as error:
            tab.failures[photo.key, request] = error_message(error)

    def _answer(self, tab: _Tab, photo: OpenedPhoto, requests: list[GroundingRequest]) -> None:
        try:
            results = self._engine.answer(photo, requests)
        except Exception as error:
            tab.failures |= dict.fromkeys(((photo.key, r) for r in requests), error_message(error))
            return
        with tab.lock:
            tab.results |= {(photo.key, request): result for request, result in results.items()}
