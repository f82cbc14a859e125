"""The page's HTTP interface, which answers only its own page on this machine."""

import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from importlib import resources
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from fastapi import Body, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, StrictInt

from ..model.examples import InputError, check_text
from .examples_file import digest
from .learner import Learner
from .project import ConflictError, Project
from .texts import MAX_CHARACTERS

# The longest that the next text waits for the model. After that it comes untagged, and its tags follow.
PATIENCE_SECONDS = 2.0
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
Result = TypeVar("Result")
Text = Annotated[str, Body(embed=True)]
OptionalText = Annotated[str | None, Body(embed=True)]


class Span(BaseModel):
    start: StrictInt
    end: StrictInt
    label: str


class Answer(BaseModel):
    """A text's entities, the types that the page showed, and the revision that it started from."""

    entities: list[Span]
    types: list[str]
    revision: str | None = None


def create_app(project: Project, learner: Learner) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from another host.
    quiet: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
    app = FastAPI(openapi_url=None, telemetry=quiet)
    app.middleware("http")(_guard)
    for kind in (InputError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    files = {file.name: file for file in resources.files(__package__).joinpath("static").iterdir()}

    def state() -> dict[str, Any]:
        learner.catch_up()
        return {**project.summary(), "model": learner.status()}

    @app.post("/api/state")
    def show(tab: Text, showing: OptionalText = None) -> dict[str, Any]:
        project.hold(tab, showing)
        return state()

    @app.post("/api/next")
    def next_text(tab: Text) -> dict[str, Any]:
        deadline = time.monotonic() + (PATIENCE_SECONDS if learner.is_loaded else 0)
        ranked = _by(deadline, learner.rank()) or learner.last_ranking
        key = project.take(tab, [digest(text) for text in ranked])
        item = project.item(key) if key else None
        tags = _by(deadline, learner.tag(item["text"])) if item and learner.is_loaded else None
        return {"item": item, "tags": tags, "state": state()}

    @app.post("/api/tag")
    def tag(text: Text) -> dict[str, Any]:
        if len(check_text(text, "the text")) > MAX_CHARACTERS:
            raise InputError(f"the page tags up to {MAX_CHARACTERS:,} characters. For more, use `hf-psdc predict`")
        return {"tags": learner.tag(text).result() if learner.is_loaded else None}

    @app.get("/api/examples")
    def examples(query: str = "", unchecked: bool = False, limit: Annotated[int, Query(ge=1)] = 50) -> list[Any]:
        return project.labelled(query, unchecked, limit)

    @app.get("/api/texts/{key}")
    def item(key: str) -> dict[str, Any]:
        return project.item(key)

    @app.post("/api/texts/{key}/accept")
    def accept(key: str, answer: Answer) -> dict[str, Any]:
        entities: Any = [span.model_dump() for span in answer.entities]
        return {"item": project.accept(key, entities, answer.types, answer.revision), "state": state()}

    @app.post("/api/texts/{key}/withdraw")
    def withdraw(key: str, revision: Text) -> dict[str, Any]:
        project.withdraw(key, revision)
        return state()

    @app.post("/api/texts/{key}/skip")
    def skip(key: str, skipped: Annotated[bool, Body(embed=True)]) -> dict[str, Any]:
        project.skip(key, skipped)
        return state()

    @app.post("/api/unskip")
    def unskip() -> dict[str, Any]:
        project.unskip_all()
        return state()

    @app.post("/api/types/add")
    def add_type(name: Text) -> dict[str, Any]:
        project.add_type(name)
        return state()

    @app.post("/api/types/rename")
    def rename_type(name: Text, to: Text) -> dict[str, Any]:
        project.rename_type(name, to)
        return state()

    @app.post("/api/types/remove")
    def remove_type(name: Text) -> dict[str, Any]:
        project.remove_type(name)
        return state()

    @app.post("/api/fit")
    def fit() -> dict[str, Any]:
        learner.fit()
        return state()

    @app.post("/api/save")
    def save() -> dict[str, Any]:
        learner.save()
        return state()

    @app.get("/")
    @app.get("/{name}")
    def static(name: str = "index.html") -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), media_type=_MEDIA_TYPES.get(name.rpartition(".")[2]))

    return app


def _by(deadline: float, job: "Future[Result]") -> Result | None:
    """A job's result, unless it comes too late or fails: labelling goes on without the model."""
    wait([job], max(0.0, deadline - time.monotonic()))
    return None if job.cancel() or not job.done() or job.exception() else job.result()


async def _guard(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
    """Refuse a foreign name that resolves to this machine, and writes from any other site, local ones too."""
    host, response = request.headers.get("host", ""), None
    if not _is_loopback(host):
        response = _refusal(403, "this page answers only as 127.0.0.1 or localhost")
    elif request.method != "GET":
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            response = _refusal(403, "other sites cannot write to this page")
        # A browser sends this type to another site only after asking, which is never granted.
        elif request.headers.get("content-type", "").partition(";")[0] != "application/json":
            response = _refusal(415, "requests must be application/json")
    answer = response or await respond(request)
    answer.headers.update(_HEADERS)
    return answer


def _is_loopback(host: str) -> bool:
    try:
        return urlsplit(f"//{host}").hostname in _LOOPBACK
    except ValueError:
        return False


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return _refusal(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    return _refusal(409 if isinstance(error, ConflictError) else 500 if isinstance(error, OSError) else 400, str(error))


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
