"""The plot of docs/papers.md: every system's F1, and PSDC's lead over its nearest rivals, beside the paper's."""

from pathlib import Path

import matplotlib.pyplot as plt
from intervals import Estimate
from matplotlib.axes import Axes
from report import Row

_OURS, _PUBLISHED = "#1f63b5", "#c2571a"
# Under each heading: a label, our figure and the published one.
Groups = dict[str, list[tuple[str, Estimate, float | None]]]


def scores(rows: list[Row]) -> Groups:
    groups: Groups = {row.setting: [] for row in rows}
    for row in sorted(rows, key=lambda row: -row.score.ours.value):
        groups[row.setting].append((row.system, row.score.ours, row.score.published))
    return groups


def leads(tables: dict[int, list[Row]]) -> Groups:
    """The tables give each rival less PSDC, so the signs turn."""
    groups: Groups = {}
    for number, rows in tables.items():
        for row in rows:
            if row.difference and (number == 4 or row.system == "maml-protonet"):
                (value, low, high), paper = row.difference.ours, row.difference.published
                place = f"{row.setting.split()[0]}, {'BERT' if number == 1 else 'MiniLM'}"
                heading, label = ("over its ablations", row.system) if number == 4 else ("over maml-protonet", place)
                groups.setdefault(heading, []).append((label, Estimate(-value, -high, -low), paper and -paper))
    return groups


def _draw(axes: Axes, groups: Groups) -> None:
    labels: list[str] = []
    for heading, entries in groups.items():
        labels.append(heading)
        for label, (value, low, high), published in entries:
            place = len(labels)
            axes.errorbar(value, place, xerr=[[value - low], [high - value]], fmt="o", color=_OURS, label="ours")
            if published is not None:
                axes.plot(published, place, "D", color=_PUBLISHED, fillstyle="none", label="published")
            labels.append(label)
    axes.set_yticks(range(len(labels)), labels)
    for tick in axes.get_yticklabels():
        tick.set_fontweight("bold" if tick.get_text() in groups else "normal")
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.grid(axis="x", alpha=0.25)


def plot(tables: dict[int, list[Row]], path: Path) -> None:
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 6), layout="constrained", gridspec_kw={"wspace": 0.08})
    _draw(left, scores(tables[2]))
    left.set(xlabel="F1: ours on MiniLM, published on BERT", xlim=(0, None))
    _draw(right, leads(tables))
    right.set(xlabel="PSDC's lead in F1")
    right.axvline(0, color="black", linewidth=0.8)
    handles = {label: handle for handle, label in zip(*left.get_legend_handles_labels(), strict=True)}
    names = ["ours, with its 95% interval", "published"]
    figure.legend([handles["ours"], handles["published"]], names, loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)
