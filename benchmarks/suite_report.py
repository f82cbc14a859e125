"""The manual's table and the README's plot, from the results of suite.py.

python benchmarks/suite_report.py benchmarks/suite --plot docs/images/learning_curve.png
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import mean, stdev

import matplotlib.pyplot as plt
from report import markdown_table

SYSTEMS = {
    "base": ("`base`", "#1f63b5"),
    "small": ("`small`", "#1b8a5a"),
    "fine_tuning": ("ordinary fine-tuning", "#777777"),
}
DOMAINS = ("ai", "literature", "music", "politics", "science", "wnut17", "bc5cdr", "ncbi-disease")
# F1 by mentions a type, then by seed, then by domain.
Scores = dict[int, dict[int, dict[str, float]]]


def read_scores(path: Path) -> Scores:
    """The seeds that have run on every domain."""
    scores: Scores = defaultdict(lambda: defaultdict(dict))
    for key, run in json.loads(path.read_bytes())["runs"].items():
        domain, shots, seed = key.split("/")
        scores[int(shots)][int(seed)][domain] = run["f1"]
    whole = {k: {seed: row for seed, row in seeds.items() if len(row) == len(DOMAINS)} for k, seeds in scores.items()}
    return {shots: whole[shots] for shots in sorted(whole) if whole[shots]}


def seed_means(seeds: dict[int, dict[str, float]]) -> list[float]:
    return [mean(row.values()) for row in seeds.values()]


def as_markdown(systems: dict[str, Scores]) -> str:
    rows = [["mentions a type", "system", *DOMAINS, "mean"], ["--:", "---", *["--:"] * (len(DOMAINS) + 1)]]
    for shots in sorted({shots for scores in systems.values() for shots in scores}):
        for name, scores in systems.items():
            if seeds := scores.get(shots):
                means = seed_means(seeds)
                each = (f"{mean(row[domain] for row in seeds.values()):.1f}" for domain in DOMAINS)
                spread = f" ± {stdev(means):.1f}" if len(means) > 1 else ""
                rows.append([str(shots), SYSTEMS[name][0], *each, f"**{mean(means):.1f}**{spread}"])
    return markdown_table(rows)


def plot(systems: dict[str, Scores], path: Path) -> None:
    figure, axes = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    for name, scores in systems.items():
        label, colour = SYSTEMS[name]
        means = {shots: mean(seed_means(seeds)) for shots, seeds in scores.items()}
        axes.plot(list(means), list(means.values()), "o-", color=colour, label=label.replace("`", ""))
        for shots, value in means.items():
            shift = (0, -13 if name == "small" else 6)
            axes.annotate(f"{value:.0f}", (shots, value), shift, textcoords="offset points", ha="center", color=colour)
    axes.set(xscale="log", xlabel="labelled mentions of each type", ylabel="mean F1, eight domains", ylim=(0, 80))
    axes.set_xticks([1, 5, 20], ["1", "5", "20"])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=130)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path, help="the folder with base.json, small.json and fine_tuning.json")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    found = {name: read_scores(options.results / f"{name}.json") for name in SYSTEMS}
    print(as_markdown(found))
    if options.plot:
        plot(found, options.plot)
