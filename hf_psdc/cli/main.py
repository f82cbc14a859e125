"""The `hf-psdc` command. Each subcommand imports its heavy libraries when it runs, so `--help` is quick."""

import os
import sys
import warnings
from importlib import import_module
from typing import Any

import typer

from ..model.examples import InputError, InputWarning
from .console import say

# Each name is a module in this folder with a function of the same name.
COMMANDS = {
    "label": "Label texts on a local page, with a model that learns as you go.",
    "fit": "Learn entity types from a few labelled examples.",
    "predict": "Tag texts.",
    "evaluate": "Score a model on labelled text.",
    "suggest": "Choose the texts that a model would learn most from.",
    "export": "Add ONNX graphs to a model.",
    "convert": "Turn labelled examples from one format into another.",
    "dataset": "Build a dataset from a public corpus.",
    "episodes": "Sample few-shot episodes from a dataset.",
    "benchmark": "Score a method on episodes.",
}


def _about() -> None:
    """Label a few sentences, get a named-entity tagger."""


def _app(arguments: list[str]) -> typer.Typer:
    """Only a command that `arguments` name is imported. The others are there to be listed."""
    app = typer.Typer(callback=_about, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    for name, summary in COMMANDS.items():
        command = getattr(import_module(f".{name}", __package__), name) if name in arguments else _about
        app.command(name, short_help=summary)(command)
    return app


def __getattr__(name: str) -> typer.Typer:
    """`app` has every command."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _app(list(COMMANDS))


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"warning: {message}", "yellow")


def main() -> None:
    warnings.showwarning = _show_warning
    warnings.simplefilter("always", InputWarning)
    try:
        _app(sys.argv[1:])(prog_name="hf-psdc")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (InputError, OSError) as error:
        say(f"error: {error}", "red")
        sys.exit(1)
