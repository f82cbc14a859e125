"""Putting a model into a folder that may hold an earlier one, or files that are not ours."""

import hashlib
import json
import os
import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from .examples import InputError, InputWarning

HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
CONFIG = "config.json"
CARD = "README.md"
MANIFEST = "psdc_files.json"
_INCOMING, _OUTGOING, _LOCK = ".psdc-incoming", ".psdc-outgoing", ".psdc-lock"
_ALWAYS_IN_A_MODEL = (CONFIG, "model.safetensors", "tokenizer.json", "tokenizer_config.json", "requirements.txt")


def check_destination(folder: Path) -> None:
    """Refuse, before any work is done, a place where saving cannot succeed."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, and a model is saved as a folder. Choose another place.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not writable. Choose another place.")
    undo_interrupted_save(folder)
    _refuse_foreign(folder, [*_ALWAYS_IN_A_MODEL, *(path.name for path in model_code())])


def model_code() -> list[Path]:
    """The source files that travel in a saved model."""
    return [path for path in Path(__file__).parent.glob("*.py") if path.name != "__init__.py"]


@contextmanager
def replacing_model(folder: Path) -> Iterator[Path]:
    """Give an empty folder to write a model into, and move its files to `folder` once all of them are whole.

    Only files that an earlier save listed as ours are replaced or removed. If anything fails, they stay.
    """
    check_destination(folder)
    folder.mkdir(parents=True, exist_ok=True)
    incoming = folder / _INCOMING
    with _locked(folder):
        shutil.rmtree(incoming, ignore_errors=True)
        incoming.mkdir()
        try:
            yield incoming
            _swap(folder, incoming)
        finally:
            _undo(folder)
            shutil.rmtree(incoming, ignore_errors=True)


def saved_files(folder: Path) -> list[str]:
    """The names of the files that belong to the model in `folder`."""
    return list(_manifest(folder))


def add_files(folder: Path, paths: list[Path]) -> None:
    """Move files that were derived from the model into its folder. The next save removes them."""
    _refuse_foreign(folder, [path.name for path in paths])
    draft = paths[0].with_name(MANIFEST)
    _write_manifest(draft, {**_manifest(folder), **dict.fromkeys(path.name for path in paths)})
    for path in (draft, *paths):
        path.replace(folder / path.name)


def undo_interrupted_save(folder: Path) -> None:
    """Bring back the earlier model, if a save stopped while it was moving files. A live save is waited for."""
    if (folder / _OUTGOING).is_dir():
        with _locked(folder):
            _undo(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        with FileLock(folder / _LOCK):
            yield
    finally:
        with suppress(OSError):
            (folder / _LOCK).unlink()


def _undo(folder: Path) -> None:
    # `config.json` leaves first and arrives last, so a folder that has one is never a mix of two models.
    outgoing = folder / _OUTGOING
    if not outgoing.is_dir():
        return
    if not (folder / CONFIG).exists():
        if (outgoing / MANIFEST).exists() or not any(outgoing.iterdir()):
            earlier = _manifest(outgoing)
            for name in sorted(_manifest(folder).keys() - earlier.keys(), key=MANIFEST.__eq__):
                (folder / name).unlink(missing_ok=True)
        for path in sorted(outgoing.iterdir(), key=lambda path: path.name == CONFIG):
            path.replace(folder / path.name)
    shutil.rmtree(outgoing, ignore_errors=True)


def _swap(folder: Path, incoming: Path) -> None:
    ours = _manifest(folder)
    if (folder / CARD).exists() and ours.get(CARD) != _digest(folder / CARD):
        ours.pop(CARD, None)
        (incoming / CARD).replace(incoming / "MODEL_CARD.md")
        message = f"{folder / CARD} holds text of yours, so it stays; the model's card is in MODEL_CARD.md"
        warnings.warn(message, InputWarning, stacklevel=2)
    new = [MANIFEST, *sorted((path.name for path in incoming.iterdir()), key=CONFIG.__eq__)]
    _refuse_foreign(folder, new)
    _write_manifest(incoming / MANIFEST, {name: _digest(incoming / name) if name == CARD else None for name in new})
    for name in new:
        shutil.copymode(
            incoming / MANIFEST, incoming / name
        )  # safetensors writes files that only their owner can read.
        with (incoming / name).open("rb+") as file:
            os.fsync(file.fileno())

    outgoing = folder / _OUTGOING
    outgoing.mkdir()
    for name in sorted(ours, key=lambda name: (name != CONFIG, name == MANIFEST)):
        if (folder / name).is_file():
            (folder / name).replace(outgoing / name)
    for name in new:
        (incoming / name).replace(folder / name)


def _refuse_foreign(folder: Path, names: list[str]) -> None:
    ours = _manifest(folder)
    foreign = sorted({name for name in names if name not in ours and (folder / name).exists()})
    if foreign:
        raise InputError(
            f"{folder} holds {', '.join(foreign)}, which hf-psdc did not write and saving would replace. "
            "Choose another folder."
        )


def _manifest(folder: Path) -> dict[str, str | None]:
    """The names that the last save wrote; beside the card's, the digest that shows whether it was edited since."""
    try:
        listing = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return {}
    return {name: digest for name, digest in listing.items() if Path(name).name == name}


def _write_manifest(path: Path, listing: dict[str, str | None]) -> None:
    path.write_text(json.dumps(listing, indent=2, sort_keys=True) + "\n", encoding="utf-8")


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
