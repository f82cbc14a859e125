"""Opening, decoding and replacing files, with errors that name the cause."""

import errno
import io
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from ..model.examples import InputError

StrPath = str | os.PathLike[str]
# Where something was found, as messages name it, and the thing itself.
Placed = tuple[str, Any]

HEAD_SIZE = 4096
_SYSTEM_FILES = ("__macosx", "thumbs.db", "desktop.ini")
_WORD_HINT = "Save it as plain text, or run `pandoc FILE -t plain -o FILE.txt`"
_UNREADABLE = {
    b"%PDF-": "is a PDF. Turn it into text first, for example with `pdftotext FILE.pdf FILE.txt`",
    b"{\\rtf": f"is a rich text (RTF) document. {_WORD_HINT}",
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Word or Excel file. Save it as plain text, CSV or .xlsx",
    b"\x1f\x8b": "is compressed with gzip. Unpack it first",
    b"\x80\x04\x95": "is a Python pickle, which is not safe to open. Save its content as JSON",
}


def name_of(source: StrPath) -> str:
    if source == "":
        raise InputError("the file name is empty")
    return "standard input" if source == "-" else os.fspath(source)


def choose_format(format: str | None, known: Sequence[str], option: str) -> str | None:
    if format is None:
        return None
    for name in known:
        if name.replace("-", "") == re.sub("[-_. ]", "", format.lower()):
            return name
    raise InputError(f"unknown format {format!r}. {option} takes {', '.join(known)}")


def files_in(folder: Path) -> list[Path]:
    """The files under `folder`, hidden ones aside, with "doc2" before "doc10"."""

    def order(path: Path) -> list[str | int]:
        return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.as_posix()))]

    def visible(parent: Path) -> Iterator[Path]:
        for path in parent.iterdir():
            if path.name.startswith((".", "~$")) or path.name.lower() in _SYSTEM_FILES:
                continue
            if path.is_file():
                yield path
            elif path.is_dir() and not path.is_symlink():
                yield from visible(path)

    return sorted(visible(folder), key=order)


@contextmanager
def opened(source: StrPath) -> Iterator[BinaryIO]:
    """The bytes of a file, or of standard input for "-"."""
    if source == "-":
        yield sys.stdin.buffer
        return
    try:
        file = Path(source).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{name_of(source)}: cannot be read: {error.strerror}") from None
    with file:
        yield file


def container_of(head: bytes, name: str) -> str:
    """What the first bytes of a file show it to be: "parquet", "xlsx", "spacy" or "text". Documents are refused."""
    for magic, cause in _UNREADABLE.items():
        if head.startswith(magic):
            raise InputError(f"{name} {cause}")
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    if head.startswith(b"PK\x03\x04"):
        return "xlsx"
    return "spacy" if head.startswith(b"\x78\x9c") else "text"


def zip_refusal(members: list[str], name: str) -> InputError:
    """The error for a zip archive that is no Excel workbook."""
    if "word/document.xml" in members:
        return InputError(f"{name} is a Word document. {_WORD_HINT}")
    if "content.xml" in members:
        return InputError(f"{name} is an OpenDocument file. Save it as plain text, CSV or .xlsx")
    return InputError(f"{name} is a zip archive. Unpack it, and give the file or folder inside")


def check_encoding(encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is no known text encoding. Try utf-8, cp1252 or utf-16") from None


def encoding_error(place: str, encoding: str) -> InputError:
    return InputError(
        f"{place}: not {encoding.upper()} text. Save the file as UTF-8, or name its encoding with --encoding "
        "(cp1252 and utf-16 are common on Windows)"
    )


def refuse_nulls(text: str, place: str, encoding: str) -> None:
    """UTF-16 and binary data can pass for another encoding, but are then full of null characters."""
    head = text[:HEAD_SIZE]
    if head.count("\0") > max(1, len(head) // 4):
        raise encoding_error(place, encoding)


def decode(data: bytes, name: str, encoding: str) -> str:
    """The text of a whole file, with its byte-order mark and line ends as they are."""
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise encoding_error(f"{name}, line {line}", encoding) from None
    refuse_nulls(text, name, encoding)
    return text


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and Unicode's separators inside their lines."""
    return re.split(r"\r*\n|\r", text) if "\r" in text else text.split("\n")


@contextmanager
def replacing(path: StrPath) -> Iterator[TextIO]:
    """A UTF-8 file to write, which takes the place of `path` only once it is complete.

    Devices and pipes, such as /dev/stdout, cannot be replaced and are written directly.
    """
    given = Path(path)
    is_descriptor = given.absolute().as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    direct = is_descriptor or (given.exists() and not given.is_file())
    target = given if direct else given.resolve()
    draft = target if direct else target.with_name(f".{target.name[:40]}.{uuid.uuid4().hex[:8]}.part")
    try:
        if not direct:
            target.parent.mkdir(parents=True, exist_ok=True)
        file = draft.open("a" if direct else "x", encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"{given}: cannot be written: {error.strerror}") from None
    try:
        with file:
            if not direct and target.exists():
                shutil.copymode(target, draft)
            yield file
            if not direct:
                file.flush()
                os.fsync(file.fileno())
        if not direct:
            draft.replace(target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, error.strerror, str(given)) from None
        raise
    finally:
        if not direct:
            draft.unlink(missing_ok=True)
