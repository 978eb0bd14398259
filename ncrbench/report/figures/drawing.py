"""What the figures share: Okabe and Ito's colours, and marker shapes for readers who see no colour."""

from typing import Any, NamedTuple

from matplotlib.figure import Figure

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


def legend_columns(labels: list[str], width: float) -> int:
    return min(len(labels), max(int(16 * width) // (max(map(len, labels)) + 4), 1))


def add_legend(figure: Figure, handles: dict[str, Any]) -> None:
    labels = [f" {printable(label)}" for label in handles]  # matplotlib would hide one that starts with _
    columns = legend_columns(list(handles), figure.get_figwidth())
    figure.legend(
        list(handles.values()), labels, loc="outside lower center", ncols=columns, handletextpad=0, columnspacing=0.8
    )


def label_categories(axes: Any, labels: list[str]) -> None:
    axes.set_xticks(range(len(labels)), list(map(printable, labels)), rotation=30, ha="right", rotation_mode="anchor")
