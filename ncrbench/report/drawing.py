"""What the figures share: Okabe and Ito's colours, and marker shapes for readers who see no colour."""

from typing import Any

from matplotlib.figure import Figure

from ncrbench.common.wording import printable

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
MARKERS = "os^Dv<>PX"
Drawn = tuple[str, str, Figure]


def canvas(height: float, columns: int = 1, rows: int = 1, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((6.4, height), dpi=180, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def add_legend(figure: Figure, handles: dict[str, Any]) -> None:
    labels = [f" {printable(label)}" for label in handles]  # matplotlib would hide one that starts with _
    columns = min(len(labels), max(90 // (max(map(len, labels)) + 3), 1))
    figure.legend(
        list(handles.values()), labels, loc="outside lower center", ncols=columns, handletextpad=0, columnspacing=1
    )


def label_categories(axes: Any, labels: list[str]) -> None:
    axes.set_xticks(range(len(labels)), list(map(printable, labels)), rotation=30, ha="right", rotation_mode="anchor")
