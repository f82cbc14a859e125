"""Where the commands' results go, and in what shape."""

import io
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer
from rich.console import Console

from ..display import as_terminal_text, colours_of
from ..formats.records import Record
from ..model.examples import InputError
from ..serving.bulk import Tagged

Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write here instead of to standard output.")]


def refuse_overwriting(option: str, out: Path | None, *inputs: str | Path | None, folders: bool = True) -> None:
    """Refuse a file to write that is one of the command's inputs or, with `folders`, lies inside one."""
    if out is None:
        return
    for source in (Path(name) for name in inputs if name and name != "-"):
        if out.resolve() == source.resolve() or (out.is_file() and source.is_file() and out.samefile(source)):
            raise InputError(f"{option} {out} is the input itself. Choose another file")
        if folders and source.resolve() in out.resolve().parents:
            raise InputError(f"{option} {out} is inside the input folder, and would be read as a document. Move it")


def utf8_stdout() -> TextIO:
    """Standard output, as UTF-8 with untranslated line ends whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    return sys.stdout


def wants_colour(out: Path | None, to: str | None) -> bool:
    """Whether a person is reading, and has asked for no format."""
    return out is None and to is None and sys.stdout.isatty()


def print_coloured(tagged: Iterable[Tagged], types: Sequence[str]) -> None:
    terminal, colours = Console(soft_wrap=True), colours_of(types)
    for record, entities in tagged:
        terminal.print(as_terminal_text(record.text, entities, colours))


def as_example(record: Record, entities: Sequence[Any] = ()) -> dict[str, Any]:
    """A record in the shape of an example. Fields whose names mean something else there get new names."""
    text, fields = record
    taken = {"types"} if fields.get("text") == text else {"types", "text"}
    kept = {f"input_{name}" if name in taken else name: value for name, value in fields.items()}
    return {**kept, "text": text, "entities": list(entities)}
