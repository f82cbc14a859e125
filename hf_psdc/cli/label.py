"""`hf-psdc label`."""

import os
import socket
import sys
import warnings
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from ..formats.records import read_records
from ..model.examples import InputError, InputWarning, quoted
from ..model.saving import check_destination
from .console import say
from .models import Base, Device, load_base
from .output import as_example, refuse_overwriting
from .reading_options import Column, Encoding, RecordsFrom

_HOST, _USUAL_PORT = "127.0.0.1", 8642


def label(
    texts: Annotated[
        str, typer.Argument(metavar="TEXTS", help="Texts to label: JSON Lines, a table, a text file, a folder, or -.")
    ],
    examples: Annotated[
        Path, typer.Option(metavar="FILE", help="The JSON Lines file for your labels. One that exists is continued.")
    ],
    types: Annotated[str, typer.Option(metavar="A,B", help="Entity types to start with. The page can add more.")] = "",
    base: Base = "small",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the page saves the model. By default, beside FILE.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help=f"By default {_USUAL_PORT}, or else any free one.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, when run from a terminal on a desktop.")] = True,
    device: Device = None,
    from_: RecordsFrom = None,
    encoding: Encoding = "utf-8",
    column: Column = None,
) -> None:
    """Label texts on a local page, with a model that learns as you go and picks what to show next."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise InputError('the page needs the extra "app". In the folder of hf-psdc, run: pip install ".[app]"')
    from ..app.examples_file import ExamplesFile
    from ..app.project import Project

    if examples.is_dir() or str(examples) == "-":
        raise InputError(f"--examples {examples}: name a file, such as examples.jsonl")
    refuse_overwriting("--examples", examples, texts)
    out = out or examples.with_name(f"{examples.stem}-tagger")
    refuse_overwriting("--out", out, texts, examples)
    check_destination(out)
    with closing(ExamplesFile(examples)) as file, _listen(port) as listener:
        project = Project(file, map(as_example, read_records(texts, column=column, encoding=encoding, format=from_)))
        counts = project.summary()
        if not (counts["remaining"] or counts["skipped"] or counts["labelled"]):
            raise InputError(f"{texts} holds no texts to label")
        for name in project.start_with(filter(str.strip, types.split(","))):
            say(f"The type {quoted(name)} was renamed or removed on the page. To have it back, add it there", "yellow")
        url = f"http://{_HOST}:{listener.getsockname()[1]}/"
        say(f"{counts['remaining']:,} texts to label, and {counts['labelled']:,} examples in {examples}")
        say(f"Open {url} (Ctrl+C stops it)", "bold")
        _serve(project, listener, lambda: _load(base, device), out, url if browser and _has_desktop() else None)


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((_HOST, _USUAL_PORT))
    try:
        return socket.create_server((_HOST, port or 0))
    except OSError as error:
        raise InputError(
            f"port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another --port"
        ) from None


def _has_desktop() -> bool:
    """Without one, Python would start a text browser in this terminal."""
    on_screen = sys.platform in ("darwin", "win32") or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
    return on_screen and sys.stderr.isatty()


def _load(base: str, device: str | None) -> Any:
    model = load_base(base, device)
    if not model.can_fit:
        raise InputError(f"{base} is a {model.config.model_type} model, and only PSDC models can be fitted")
    return model


def _serve(project: Any, listener: socket.socket, load: Any, out: Path, url: str | None) -> None:
    import uvicorn

    from ..app.learner import Learner
    from ..app.server import create_app

    # The model would repeat its advice after every example, and the page shows the counts behind it.
    warnings.simplefilter("ignore", InputWarning)
    learner = Learner(project, load, out)
    app = create_app(project, learner)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", timeout_graceful_shutdown=3))

    def stop_without_a_model(loading: Any) -> None:
        server.should_exit |= loading.exception() is not None

    learner.loading.add_done_callback(stop_without_a_model)
    if url:
        typer.launch(url)
    with suppress(KeyboardInterrupt):
        server.run([listener])
    if learner.close():
        say(f"Stopped before the model had finished. Your examples are in {project.file.path}")
        # Python would wait for the model's thread, which cannot be interrupted.
        os._exit(0)
    learner.loading.result()
    say(f"Your examples are in {project.file.path}")
