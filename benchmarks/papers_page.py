"""Rewrite the tables of docs/papers.md, and its plot, from benchmarks/table_N.json: python benchmarks/papers_page.py"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from papers_plot import plot
from report import as_markdown, rows_of

_HERE = Path(__file__).parent
_SLOT = re.compile(r"(<!-- table (\d+) -->\n).*?(<!-- end -->)", re.DOTALL)


def read_tables(folder: Path) -> dict[int, dict[str, Any]]:
    return {int(path.stem[-1]): json.loads(path.read_bytes()) for path in sorted(folder.glob("table_[0-9].json"))}


def _machine(run: dict[str, Any]) -> str:
    threads = "one thread" if run["threads"] == 1 else f"{run['threads']} threads"
    precision = "bfloat16" if run.get("autocast") or run["matmul_precision"] == "medium" else "float32"
    return ", ".join([run["gpu"], precision] if "gpu" in run else [run["processor"], threads, precision])


def filled(page: str, tables: dict[int, dict[str, Any]]) -> str:
    """`page` with table N, and what it ran on, between each `<!-- table N -->` and the next `<!-- end -->`."""

    def fill(slot: re.Match[str]) -> str:
        results = tables[int(slot[2])]
        runs = [run["environment"] for job in results["jobs"] for run in (job, *job["training"])]
        machines = sorted(set(map(_machine, runs)))
        return f"{slot[1]}\n{as_markdown(results)}\n\nRun on: {'; '.join(machines)}.\n\n{slot[3]}"

    return _SLOT.sub(fill, page)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    found, page = read_tables(_HERE), _HERE.parent / "docs/papers.md"
    page.write_text(filled(page.read_text(encoding="utf-8"), found), encoding="utf-8")
    plot({number: rows_of(results) for number, results in found.items()}, page.parent / "images/papers.png")
