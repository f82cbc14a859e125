"""An output file of JSON lines that a killed job can go on with."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from filelock import FileLock, Timeout

from ..formats.files import files_in
from ..model.examples import InputError


def describe_input(source: str) -> list[int] | None:
    """Enough about a file or folder to notice that it has changed. None for a pipe."""
    path = Path(source)
    if source == "-" or not (path.is_file() or path.is_dir()):
        return None
    stats = [file.stat() for file in (files_in(path) if path.is_dir() else [path])]
    return [len(stats), sum(stat.st_size for stat in stats), sum(stat.st_mtime_ns for stat in stats)]


@contextmanager
def resumable(out: Path, job: dict[str, Any], resume: bool) -> Iterator[tuple[TextIO, int]]:
    """Give a file to append lines to, and the number that it holds. It becomes `out` when the job ends well.

    Until then it is `out` + ".partial", and a note beside it says which `job` it belongs to.
    """
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out.with_name(out.name + ".partial.lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another job is still writing {out}") from None
    try:
        yield from _appending(out, job, resume)
    finally:
        lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)


def _appending(out: Path, job: dict[str, Any], resume: bool) -> Iterator[tuple[TextIO, int]]:
    partial, note = out.with_name(out.name + ".partial"), out.with_name(out.name + ".partial.json")
    done = 0
    if resume and partial.exists():
        earlier = json.loads(note.read_bytes()) if note.exists() else {}
        if changed := [name for name, value in job.items() if earlier.get(name) != value]:
            raise InputError(f"{partial} is from a job with another {' and '.join(changed)}. Leave out --resume")
        done = _keep_whole_lines(partial)
    else:
        partial.write_bytes(b"")
        note.write_text(json.dumps(job), encoding="utf-8")
    with partial.open("a", encoding="utf-8", newline="", buffering=1) as file:
        yield file, done
        os.fsync(file.fileno())
    if out.exists():
        partial.chmod(out.stat().st_mode)
    partial.replace(out)
    note.unlink()


def _keep_whole_lines(path: Path) -> int:
    count = size = 0
    with path.open("rb") as file:
        for line in file:
            if line.endswith(b"\n"):
                count, size = count + 1, size + len(line)
    os.truncate(path, size)
    return count
