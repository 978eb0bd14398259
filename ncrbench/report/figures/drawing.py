"""What the figures share: Okabe and Ito's colours, and marker shapes for readers who see no colour."""

import math
import textwrap
from collections.abc import Iterable
from itertools import cycle
from statistics import median
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, StrMethodFormatter

from ncrbench.common.wording import printable

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
MARKERS = "os^Dv<>PX"
WIDE, NARROW = 6.4, 3.2  # inches: a page, and one of its two columns


class Drawn(NamedTuple):
    name: str
    caption: str
    figure: Figure
    leads: bool = False


def canvas(height: float, columns: int = 1, rows: int = 1, width: float = WIDE, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((width, height), dpi=200, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def wrapped(text: str, longest: int = 22) -> str:
    """A long label would leave the plot no room."""
    return textwrap.fill(printable(text), longest)


def row_height(labels: list[str], longest: int = 22) -> float:
    """Inches for each of some `wrapped` labels that stand one below another."""
    return 0.06 + 0.14 * max(wrapped(label, longest).count("\n") + 1 for label in labels)


def styles_of(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """A colour and a marker for each name."""
    return dict(zip(dict.fromkeys(names), zip(cycle(COLOURS), cycle(MARKERS), strict=False), strict=False))


def scale_parameter_axis(axes: Any, values: list[float]) -> None:
    """Make the x axis logarithmic if a parameter's values would crowd at its low end. It keeps a 0."""
    positive = [value for value in values if value > 0]
    if min(values) < 0 or not positive or max(positive) <= 10 * min(positive):
        return
    if 3 * median(set(values)) > max(values):  # they are spread about evenly
        return
    if min(values) == 0:
        axes.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(min(positive))), linscale=0.5)
    else:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if max(values) < 100 * min(values) else (1,), numticks=5))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.minorticks_off()


def add_legend(figure: Figure, handles: dict[str, Any]) -> None:
    """The figure grows by the legend's height, so that a long one takes no room from the plot."""
    labels = [f" {wrapped(label, 44)}" for label in handles]  # matplotlib would hide one that starts with _
    columns = min(len(labels), max(int(16 * figure.get_figwidth()) // (max(map(len, handles)) + 4), 1))
    figure.set_figheight(figure.get_figheight() + math.ceil(len(labels) / columns) * row_height(list(handles), 44))
    figure.legend(
        list(handles.values()), labels, loc="outside lower center", ncols=columns, handletextpad=0, columnspacing=0.8
    )


def label_categories(axes: Any, labels: list[str]) -> None:
    axes.set_xticks(range(len(labels)), list(map(wrapped, labels)), rotation=30, ha="right", rotation_mode="anchor")
