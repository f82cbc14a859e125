"""The plot of docs/papers.md: every system's F1, and PSDC's lead over its nearest rivals, beside the paper's."""

from pathlib import Path

import matplotlib.pyplot as plt
from intervals import Estimate
from matplotlib.axes import Axes
from report import Row

_OURS, _PUBLISHED = "#1f63b5", "#c2571a"
# Under each heading: a label, our figure and the published one.
Groups = dict[str, list[tuple[str, Estimate, float | None]]]


def _place(table: int, row: Row) -> str:
    return f"{row.setting.split()[0]}, {'BERT' if table == 1 else 'MiniLM'}"


def scores(tables: dict[int, list[Row]]) -> Groups:
    """The systems of tables 1 and 2, the best of each setting first."""
    groups: Groups = {}
    for number in (1, 2):
        for row in tables.get(number, []):
            groups.setdefault(_place(number, row), []).append((row.system, row.score.ours, row.score.published))
    return {place: sorted(entries, key=lambda entry: -entry[1].value) for place, entries in groups.items()}


def leads(tables: dict[int, list[Row]]) -> Groups:
    """The tables give each rival less PSDC, so the signs turn."""
    groups: Groups = {}
    for number, rows in tables.items():
        for row in rows:
            if row.difference and (number == 4 or row.system == "maml-protonet"):
                (value, low, high), paper = row.difference.ours, row.difference.published
                heading, label = "over maml-protonet", _place(number, row)
                if number == 4:
                    heading, label = ", ".join(["over its ablations", *row.setting.split(", ")[1:]]), row.system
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
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 7), layout="constrained", gridspec_kw={"wspace": 0.08})
    _draw(left, scores(tables))
    left.set(xlabel="F1 at 5-way 1~2-shot; published ones are all on BERT", xlim=(0, None))
    _draw(right, leads(tables))
    right.set(xlabel="PSDC's lead in F1")
    right.axvline(0, color="black", linewidth=0.8)
    handles = {label: handle for handle, label in zip(*left.get_legend_handles_labels(), strict=True)}
    names = ["ours, with its 95% interval", "published"]
    figure.legend([handles["ours"], handles["published"]], names, loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)
