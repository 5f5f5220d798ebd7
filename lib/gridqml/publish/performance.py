"""The performance page's table and figure, from the benchmarks that ``make bench`` saved."""

from pathlib import Path
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib import pyplot as plt
from matplotlib.ticker import LogLocator

from gridqml.report import number
from gridqml.report.output import markdown_table


def write_performance(measured: Path, folder: Path) -> None:
    """Write ``races.md`` and ``growth.png``, if the book has such measurements."""
    if not measured.is_dir():
        return
    (folder / "races.md").write_text(_races(pd.read_csv(measured / "races.csv")) + "\n", "utf-8")
    growth = pd.read_csv(measured / "growth.csv")
    figure, axes = plt.subplots(-(-growth.axis.nunique() // 2), 2, figsize=(7.8, 8.4))
    for ax, (axis, rows) in zip(axes.flat, growth.groupby("axis", sort=False), strict=False):
        sns.lineplot(rows, x="size", y="seconds", hue="work", marker="o", ax=ax)
        top, ends = rows.loc[rows.seconds.idxmin()], rows["size"].agg(["min", "max"])
        ax.plot(ends, top.seconds * ends / top["size"] / 2, ":", color="0.4")
        ax.set(xscale="log", yscale="log", xlabel=axis.capitalize(), ylabel="Time (s)")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.minorticks_off()
        sns.move_legend(ax, "lower left", bbox_to_anchor=(0, 1), title=None, borderaxespad=0)
    figure.savefig(folder / "growth.png", dpi=150, facecolor="white")
    plt.close(figure)


def _races(races: pd.DataFrame) -> str:
    def row(race: Any) -> tuple:
        ratio = f"{number(race.ratio)}× ({number(race.lowest)} to {number(race.highest)})"
        target = f"{race.target:,g}×{', missed' * (race.ratio < race.target)}" * (race.target > 0)
        ours = timed(race.our_seconds, race.our_first_seconds)
        if race.our_install_seconds > 0:
            ours = f"{ours[:-1]}; {number(race.our_install_seconds)} s after installing)"
        return (
            race.work,
            race.peer,
            ours,
            timed(race.peer_seconds, race.peer_first_seconds),
            ratio,
            target,
        )

    def timed(seconds: float, first: float) -> str:
        return f"{number(1e3 * seconds)} ms" + (f" (first: {number(first)} s)" if first > 0 else "")

    columns = ["Work", "Peer", "Ours", "Theirs", "Ratio (range)", "Target"]
    return markdown_table(pd.DataFrame(map(row, races.itertuples()), columns=columns))
