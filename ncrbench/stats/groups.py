"""Verdicts within groups of users and of items. Each group is tested as if it were a dataset."""

from collections.abc import Iterator
from dataclasses import replace

from ncrbench.metrics.metric import Metric
from ncrbench.results.results import Results, Series
from ncrbench.stats.verdicts import Verdicts
from ncrbench.store.comparisons import Comparison


def _group_series(series: Series, by: str, metric: Metric, group: int) -> Series:
    values = {fold: found.values[group] for fold, found in series.groups[by, metric.name].items()}
    tallies = {name: series.pooled[f"{by}/{name}/{group}"] for name in metric.parts or ()}
    of_seeds = series.pooled[f"{by}/{metric.name}/by seed"][:, group].tolist()
    by_seed = {metric.name: {0: of_seeds}} if len(of_seeds) > 1 and len(values) == 1 else {}
    return Series({metric.name: values}, by_seed=by_seed, read_pooled=tallies.copy)


def compare_in_groups(results: Results, protocol: str, metric: Metric, by: str) -> Iterator[Comparison]:
    """One family, over all the groups of `by` in all datasets."""
    cells, ratios, origins = {}, {}, {}
    for cell, series in results.cells.items():
        if cell.protocol != protocol or (by, metric.name) not in series.groups:
            continue
        is_pooled = all(f"{by}/{name}/0" in series.pooled for name in metric.parts or ())
        names = results.datasets[cell.dataset].groups[by]
        for group, name in enumerate(names) if is_pooled else ():
            if (found := _group_series(series, by, metric, group)).defined(metric.name):
                scope = f"{cell.dataset}/{name}"
                cells[cell._replace(dataset=scope)] = found
                ratios[scope], origins[scope] = results.test_to_train[cell.dataset], (cell.dataset, name)
    if not cells:
        return
    as_datasets = replace(results, cells=cells, metrics=[metric.name], test_to_train=ratios)
    for row in Verdicts(as_datasets, protocol, metric.name, in_groups=True).against_own_baselines(by):
        assert row.cells is not None
        (dataset, name), (a, b) = origins[row.scope], row.cells
        yield replace(row, cells=(a._replace(dataset=dataset), b._replace(dataset=dataset)), group=name)
