"""A Markdown table from the JSON that `collect` writes: python benchmarks/report.py RESULTS.json"""

import argparse
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from intervals import Estimate, estimate, f1

Cells = dict[tuple[str, ...], list[dict[str, Any]]]


@dataclass(frozen=True)
class Figure:
    """An F1, or a difference of two: ours over all seeds, ours for each seed, and the paper's."""

    ours: Estimate
    by_seed: list[float]
    published: float | None

    @property
    def is_noise(self) -> bool:
        """For a difference: its interval takes in zero, or the seeds disagree on its sign."""
        return self.ours.low <= 0 <= self.ours.high or min(self.by_seed) <= 0 <= max(self.by_seed)

    def text(self, sign: str = "") -> str:
        value, low, high = (f"{number:{sign}.1f}" for number in self.ours)
        spread = f" ± {np.std(self.by_seed, ddof=1):.1f}" if len(self.by_seed) > 1 else ""
        return f"{value}{spread} ({low} to {high})"


@dataclass(frozen=True)
class Row:
    """One cell of a table. `difference` is its F1 less that of the cell which `rival` names."""

    system: str
    setting: str
    score: Figure
    notes: list[str]
    rival: str | None = None
    difference: Figure | None = None


def cells_of(results: dict[str, Any]) -> Cells:
    """The finished jobs by system and setting. Those of one cell differ in their seeds."""
    cells: Cells = {}
    for job in results["jobs"]:
        cells.setdefault((job["system"], job["setting"]), []).append(job)
    return cells


def counts_of(cell: list[dict[str, Any]]) -> list[list[list[int]]]:
    return [[[int(count) for count in unit.split("/")] for unit in job["counts"].split()] for job in cell]


def _difference(cell: list[dict[str, Any]], other: list[dict[str, Any]]) -> Figure | None:
    """Over the seeds that both have run."""
    pairs = [(job, twin) for job in cell for twin in other if job["seed"] == twin["seed"]]
    if not pairs:
        return None
    first, second = pairs[0]
    if any(job["data_sha256"] != twin["data_sha256"] for job, twin in pairs):
        raise ValueError(f"{first['name']} and {second['name']} were scored on different data")
    if any(job.get("spans_sha256") != twin.get("spans_sha256") for job, twin in pairs):
        raise ValueError(f"{first['name']} and {second['name']} typed different spans: run both in one work folder")
    own, rival = (counts_of(list(side)) for side in zip(*pairs, strict=True))
    metric, papers = first["metric"], (first["published"], second["published"])
    by_seed = (f1(own, metric) - f1(rival, metric)).tolist()
    return Figure(estimate(own, metric, rival), by_seed, None if None in papers else papers[0] - papers[1])


def rows_of(results: dict[str, Any]) -> list[Row]:
    cells, rows = cells_of(results), []
    for (system, setting), cell in cells.items():
        first, counts = cell[0], counts_of(cell)
        score = Figure(estimate(counts, first["metric"]), f1(counts, first["metric"]).tolist(), first["published"])
        notes = [clause for departure in first["departures"] for clause in departure.split("; ")]
        notes += ["F1 is the mean over episodes"] if first["metric"] == "episode_f1" else []
        notes += [f"{len(cell)} seeds" if len(cell) > 1 else "one seed"]
        versus = tuple(first["versus"] or ())
        rival = ", ".join(name for name in versus if name not in (system, setting)) or None
        rows.append(Row(system, setting, score, notes, rival, _difference(cell, cells.get(versus, []))))
    return rows


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _comparison(row: Row) -> list[str]:
    if not (row.rival and row.difference):
        return ["", "", ""]
    ours, published = row.difference.text("+"), row.difference.published
    marked = ours if row.difference.is_noise else f"**{ours}**"
    return [row.rival, marked, "" if published is None else f"{published:+.2f}"]


def as_markdown(results: dict[str, Any]) -> str:
    """A difference that is beyond the noise is bold. Columns that no row fills are left out."""
    rows = rows_of(results)
    every = list(dict.fromkeys(note for row in rows for note in row.notes))
    common = [note for note in every if all(note in row.notes for row in rows)]
    numbered = [note for note in every if note not in common]
    body = [
        [
            row.setting,
            row.system,
            row.score.text(),
            "" if row.score.published is None else f"{row.score.published:.2f}",
            *_comparison(row),
            ", ".join(str(number) for number, note in enumerate(numbered, 1) if note in row.notes),
        ]
        for row in rows
    ]
    heads = ["setting", "system", "F1", "published", "against", "difference", "published", "notes"]
    rules = ["---", "---", "--:", "--:", "---", "--:", "--:", "---"]
    columns = [column for column in zip(heads, rules, *body, strict=True) if any(column[2:])]
    parts = [
        markdown_table(zip(*columns, strict=True)),
        f"In every row: {'; '.join(common)}." if common else "",
        "\n".join(f"{number}. {note[0].upper()}{note[1:]}." for number, note in enumerate(numbered, 1)),
        f"Jobs not yet run: {len(results['missing'])}." if results["missing"] else "",
    ]
    return "\n\n".join(filter(None, parts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    print(as_markdown(json.loads(parser.parse_args().results.read_bytes())))
