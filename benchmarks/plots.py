"""Saves the benchmarks' plots in one style."""

from pathlib import Path

from matplotlib.figure import Figure


def save_plot(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Software": None}, pil_kwargs={"optimize": True})
