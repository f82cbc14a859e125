"""A Markdown table from the JSON that `collect` writes: python benchmarks/report.py RESULTS.json"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from intervals import estimate, f1

Cells = dict[tuple[str, ...], list[dict[str, Any]]]


def cells_of(results: dict[str, Any]) -> Cells:
    """The finished jobs by system and setting. Those of one cell differ in their seeds."""
    cells: Cells = {}
    for job in results["jobs"]:
        cells.setdefault((job["system"], job["setting"]), []).append(job)
    return cells


def counts_of(cell: list[dict[str, Any]]) -> list[list[list[int]]]:
    return [[[int(count) for count in unit.split("/")] for unit in job["counts"].split()] for job in cell]


def _difference(cell: list[dict[str, Any]], cells: Cells) -> str:
    other = cells.get(tuple(cell[0]["versus"] or ()))
    if not other:
        return ""
    if other[0]["data_sha256"] != cell[0]["data_sha256"]:
        raise ValueError(f"{cell[0]['name']} and {other[0]['name']} were scored on different data")
    value, low, high = estimate(counts_of(cell), cell[0]["metric"], counts_of(other))
    name = ", ".join(other[0][key] for key in ("system", "setting") if other[0][key] != cell[0][key])
    return f"{value:+.2f} ({low:+.2f} to {high:+.2f}) against {name}{': within the noise' if low <= 0 <= high else ''}"


def as_markdown(results: dict[str, Any]) -> str:
    cells, notes = cells_of(results), list[str]()
    rows = [["system", "setting", "F1", "95% interval", "published", "paired difference", "notes"], ["---"] * 7]
    for names, cell in cells.items():
        first, counts = cell[0], counts_of(cell)
        value, low, high = estimate(counts, first["metric"])
        spread = f" ± {np.std(f1(counts, first['metric']), ddof=1):.2f} ({len(cell)} seeds)" if len(cell) > 1 else ""
        own = [*first["departures"], *(["F1 is the mean over episodes"] if first["metric"] == "episode_f1" else [])]
        notes += [note for note in own if note not in notes]
        published = "" if first["published"] is None else f"{first['published']:.2f}"
        marks = ", ".join(str(number) for number in sorted(notes.index(note) + 1 for note in own))
        rows.append(
            [*names, f"{value:.2f}{spread}", f"{low:.2f} to {high:.2f}", published, _difference(cell, cells), marks]
        )
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines += ["", *(f"{number}. {note[0].upper()}{note[1:]}." for number, note in enumerate(notes, 1))]
    if results["missing"]:
        lines += ["", f"Jobs not yet run: {len(results['missing'])}."]
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    print(as_markdown(json.loads(parser.parse_args().results.read_bytes())))
