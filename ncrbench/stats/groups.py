"""Verdicts within groups of users and of items. Each group is tested as if it were a dataset."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ncrbench.metrics.metric import Metric
from ncrbench.protocols import PROTOCOLS
from ncrbench.results.group_scores import CellGroups
from ncrbench.results.results import Results, Series
from ncrbench.stats.verdicts import Verdicts
from ncrbench.store.comparisons import Comparison
from ncrbench.trials import Cell


def _group_series(series: Series, pooled: CellGroups, by: str, metric: str, group: int, n_groups: int) -> Series:
    values = {fold: found.values[group] for fold, found in series.groups[by, metric].items()}
    tallies = {name: one.reshape(n_groups, -1)[group] for name, one in pooled.pooled[by, metric].items()}
    of_seeds = pooled.by_seed[by, metric][:, group].tolist()
    by_seed = {metric: {0: of_seeds}} if len(of_seeds) > 1 and len(series.groups[by, metric]) == 1 else {}
    return Series({metric: values}, by_seed=by_seed, read_pooled=tallies.copy)


def _family(
    results: Results, pooled: dict[Cell, CellGroups], protocol: str, metric: str, by: str
) -> Iterator[Comparison]:
    cells, ratios, origins = {}, {}, {}
    for cell, series in results.cells.items():
        if cell.protocol != protocol or cell not in pooled or (by, metric) not in pooled[cell].pooled:
            continue
        names = results.datasets[cell.dataset].groups[by]
        for group, name in enumerate(names):
            if (found := _group_series(series, pooled[cell], by, metric, group, len(names))).defined(metric):
                scope = f"{cell.dataset}/{name}"
                cells[cell._replace(dataset=scope)] = found
                ratios[scope], origins[scope] = results.test_to_train[cell.dataset], (cell.dataset, name)
    if not cells:
        return
    as_datasets = replace(results, cells=cells, metrics=[metric], test_to_train=ratios)
    for row in Verdicts(as_datasets, protocol, metric, in_groups=True).against_own_baselines(by):
        assert row.cells is not None
        (dataset, name), (a, b) = origins[row.scope], row.cells
        yield replace(row, cells=(a._replace(dataset=dataset), b._replace(dataset=dataset)), group=name)


def tested_in_groups(metrics: list[Metric]) -> list[Metric]:
    """The first of each kind that has a direction, and a value for each user."""
    first = {metric.kind: metric for metric in reversed(metrics) if metric.direction and metric.parts}
    return [metric for metric in metrics if metric in first.values()]


def compare_in_groups(results: Results, pooled: dict[Cell, CellGroups]) -> list[Comparison]:
    """Each `by` is a family of its own, over all its groups and all datasets."""
    protocols = [name for name in results.levels("protocol") if PROTOCOLS[name].gives_verdicts]
    metrics = tested_in_groups(list(map(results.metric, results.metrics)))
    families = product(protocols, (metric.name for metric in metrics), ("users", "items"))
    return [row for family in families for row in _family(results, pooled, *family)]
