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
COMMANDS = ["label", "fit", "predict", "evaluate", "suggest", "export", "convert", "dataset", "episodes", "benchmark"]

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for name in COMMANDS:
    app.command()(getattr(import_module(f".{name}", __package__), name))


@app.callback()
def _about() -> None:
    """Label a few sentences, get a named-entity tagger."""


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"warning: {message}", "yellow")


def main() -> None:
    warnings.showwarning = _show_warning
    warnings.simplefilter("always", InputWarning)
    try:
        app(prog_name="hf-psdc")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (InputError, OSError) as error:
        say(f"error: {error}", "red")
        sys.exit(1)
