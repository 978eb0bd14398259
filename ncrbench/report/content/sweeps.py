"""The curves of a study's sweeps, each over the values that an entry's `vary` lists."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ncrbench.report.content.evidence import Evidence
from ncrbench.report.numbers import number_text


class Point(NamedTuple):
    value: Any  # of the parameter
    mean: float
    low: float  # of the 95% interval; the mean if there is none
    high: float


Curves = dict[str, dict[str, list[Point]]]
"""By dataset, and then by the algorithm or rating method that the sweep was run with."""


def sweeps(evidence: Evidence, metric: str) -> dict[tuple[str, str], Curves]:
    """By the label of the entry, and the parameter that it varies."""
    results, protocol = evidence.results, evidence.lead_protocol(metric)
    found: dict[tuple[str, str], Curves] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    cells = (cell for dataset in results.levels("dataset") for cell in results.models(dataset, protocol, metric))
    for cell in filter(results.is_swept, cells):
        if (mean := results.mean(cell, metric)) is None:
            continue
        test = evidence.test_of(metric, cell, cell)
        ends = (test.result.ci_low, test.result.ci_high) if test else (None, None)
        low, high = (mean if end is None else end for end in ends)
        sides = (
            (results.algorithms[cell.algorithm].sweep, cell.rating),
            (results.ratings[cell.rating].sweep, cell.algorithm),
        )
        for sweep, other in sides:
            if sweep:
                found[sweep.label, sweep.key][cell.dataset][other].append(Point(sweep.value, mean, low, high))
    return found


def sweep_findings(evidence: Evidence) -> Iterator[str]:
    """How far the first curve of each sweep ranges."""
    for metric in evidence.lead_metrics[:1]:
        for (label, key), curves in sweeps(evidence, metric).items():
            dataset, by_other = next(iter(curves.items()))
            other, points = next(iter(by_other.items()))
            ends = (pick(points, key=lambda point: point.mean) for pick in (min, max))
            span = " to ".join(f"{number_text(point.mean)} ({key} = {point.value})" for point in ends)
            where = (f" with {other}" if len(by_other) > 1 else "") + (f" on {dataset}" if len(curves) > 1 else "")
            yield f"The {evidence.title(metric)} of {label}{where} ranges from {span}, on test data."
