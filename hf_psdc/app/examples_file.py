"""The file of accepted examples. Every change is on disk when its method returns, and no other line is touched."""

import hashlib
import json
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from ..formats.files import HEAD_SIZE, container_of, replacing
from ..formats.json_values import dumps, parse
from ..formats.writing import output_format
from ..model.examples import Example, InputError, InputWarning, Notices, check_example

_BOM = b"\xef\xbb\xbf"
Fields = dict[str, Any]


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()


def write_durably(path: Path, text: str) -> None:
    """Replace `path` in one step that outlasts a kill or a power cut."""
    with replacing(path) as file:
        file.write(text)
    # Windows, and some network file systems, cannot sync a folder.
    with suppress(OSError):
        folder = os.open(path.resolve().parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


class Line(NamedTuple):
    """A line as it is stored, with all its fields, and the checked example in it. `id` follows from the text."""

    id: str
    raw: str
    fields: Fields
    example: Example

    @property
    def revision(self) -> str:
        return digest(dumps(self.example["entities"]))


class ExamplesFile:
    """JSON Lines that one server at a time may label into. Not thread-safe."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: list[Line] = []
        self.by_id: dict[str, Line] = {}
        self._stamp: object = None
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. --examples takes a JSON Lines file, new or existing")
        if not path.exists() and output_format(path, None) != "jsonl":
            raise InputError(f"{path}: examples are written as JSON Lines. Name the file {path.stem}.jsonl")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path} is not writable")
        self._lock = FileLock(self.beside("lock"), thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"another `hf-psdc label` is writing to {path}. Use its page, or stop it first") from None
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None
        try:
            self._read(repair=True)
        except BaseException:
            self.close()
            raise

    def beside(self, ending: str) -> Path:
        """The name of a hidden file that belongs to this one."""
        target = self.path.resolve()
        return target.with_name(f".{target.name}.{ending}")

    def close(self) -> None:
        self._lock.release()

    def reload(self) -> bool:
        """Take in what another program, such as an editor, has changed. Says whether there was anything."""
        if self._stamp == self._current_stamp():
            return False
        if not self.path.exists():
            self._write(self.lines)
            return False
        self._read(repair=False)
        return True

    def add(self, fields: Fields) -> None:
        self._write([*self.lines, _line(dumps(fields), "the example")])

    def remove(self, old: Line) -> None:
        self._write([line for line in self.lines if line is not old])

    def revise(self, change: Callable[[Line], Fields]) -> None:
        """Give each line the fields that `change` returns for it."""
        revised = [(line, change(line)) for line in self.lines]
        lines = [line if new == line.fields else _line(dumps(new), "the example") for line, new in revised]
        if lines != self.lines:
            self._write(lines)

    def _write(self, lines: list[Line]) -> None:
        write_durably(self.path, "".join(f"{line.raw}\n" for line in lines))
        self._adopt(lines, self._current_stamp())

    def _adopt(self, lines: list[Line], stamp: object) -> None:
        self.lines, self.by_id, self._stamp = lines, {line.id: line for line in lines}, stamp

    def _current_stamp(self) -> object:
        with suppress(FileNotFoundError):
            status = self.path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return None

    def _read(self, *, repair: bool) -> None:
        stamp, name = self._current_stamp(), str(self.path)
        data = self.path.read_bytes().removeprefix(_BOM) if stamp else b""
        advice = f"--examples takes JSON Lines; for another format, run `hf-psdc convert {name} --out NEW.jsonl`"
        if container_of(data[:HEAD_SIZE], name) != "text":
            raise InputError(f"{name} is not a text file. {advice}")
        rows = data.split(b"\n")
        torn = rows.pop() if repair and _is_torn(rows[-1]) else None
        lines: list[Line] = []
        seen: dict[str, Example] = {}
        notices = Notices(name)
        for number, row in enumerate(rows, 1):
            place = f"{name}, line {number}"
            try:
                if row.strip():
                    lines.append(line := _line(row.decode("utf-8"), place, notices))
                    if seen.setdefault(line.id, line.example) != line.example:
                        notices.add("texts repeated with other labels, of which the page shows the last", place)
            except UnicodeError:
                raise InputError(f"{place}: not UTF-8 text. Save the file as UTF-8") from None
            except InputError as error:
                raise (error if lines else InputError(f"{str(error).rstrip('.')}. {advice}")) from None
        notices.warn()
        self._adopt(lines, stamp)
        if torn:
            aside = self.path.with_name(f"{self.path.name}.torn")
            with aside.open("ab") as file:
                file.write(torn + b"\n")
            self._write(lines)
            warnings.warn(f"{name}: the last line breaks off, and was moved to {aside}", InputWarning, stacklevel=1)


def _line(raw: str, place: str, notices: Notices | None = None) -> Line:
    fields = parse(raw, place)
    example = check_example(fields, place, notices or Notices())
    return Line(digest(example["text"]), raw, fields, example)


def _is_torn(row: bytes) -> bool:
    """Whether what follows the last line end is the start of a record that a killed writer did not finish."""
    try:
        json.JSONDecoder().raw_decode(row.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return row.startswith(b"{")
    return False
