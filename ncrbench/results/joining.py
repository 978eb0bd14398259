"""Join several runs, and other tools' tables, into one set of results."""

from dataclasses import replace

from ncrbench.common.errors import InputError
from ncrbench.common.wording import listed
from ncrbench.models.references.spec import REFERENCES
from ncrbench.results.results import Results, Series
from ncrbench.splitters.catalogue import split_from
from ncrbench.splitters.split import Split
from ncrbench.store.record import DatasetFacts


def _split(facts: DatasetFacts) -> Split | None:
    return split_from(facts.split_entry) if facts.split_entry else None


def _check_runs(a: Results, b: Results) -> None:
    one, other = a.records[0].config, b.records[0].config
    shared = [name for name in a.datasets if name in b.datasets]
    differing = [f"`{key}`" for key in ("seed", "top_n") if shared and getattr(one, key) != getattr(other, key)]
    if a.average != b.average:
        differing.append("`average`")
    for name in shared:
        ours, theirs = a.datasets[name], b.datasets[name]
        if _split(ours) != _split(theirs):
            differing.append(f"the `split` of {name}")
        both_read_times = ours.times_digest and theirs.times_digest
        if ours.digest != theirs.digest or (both_read_times and ours.times_digest != theirs.times_digest):
            differing.append(f"the data of {name}")
    if differing:
        raise InputError(
            f"{a.name} and {b.name} differ in {', '.join(differing)}, so their folds cannot be paired. "
            "Report them one by one, or run both on the same data with the same settings."
        )


def _folds_of(results: Results, dataset: str) -> list[int]:
    series = (one for cell, one in results.cells.items() if cell.dataset == dataset)
    return sorted({fold for one in series for fold in set(one.errors).union(*one.values.values())})


def _in_words(folds: list[int]) -> str:
    is_range = len(folds) > 2 and folds == list(range(folds[0], folds[-1] + 1))
    return f"{folds[0]} to {folds[-1]}" if is_range else listed(map(str, folds))


def _check_table(run: Results, table: Results) -> None:
    """A table says nothing of its data, so the names of its datasets and the numbers of its folds must do."""
    differences = []
    for dataset in table.levels("dataset"):
        if dataset not in run.levels("dataset"):
            differences.append(
                f"it has the dataset {dataset!r}, and the run has {listed(map(repr, run.levels('dataset')))}"
            )
        elif (theirs := _folds_of(table, dataset)) != (ours := _folds_of(run, dataset)):
            differences.append(f"on {dataset} it has the folds {_in_words(theirs)}, and the run has {_in_words(ours)}")
    if not set(table.metrics) & set(run.metrics):
        differences.append(f"it has {listed(table.metrics)}, and the run has {listed(run.metrics)}")
    if differences:
        raise InputError(
            f"{table.name} cannot be joined with {run.name}: {'; '.join(differences)}. "
            "Evaluate on the folds that `ncrbench splits` writes, and keep their names and numbers."
        )


def _new_labels(earlier: Results, run: Results, suffix: str) -> tuple[dict[str, str], dict[str, str]]:
    """A label that means something else in the earlier runs gets the run's name."""
    ratings, algorithms = (
        {
            label
            for label, facts in ours.items()
            if facts.name
            and label in theirs
            and (facts.name, facts.params) != (theirs[label].name, theirs[label].params)
        }
        for ours, theirs in ((run.ratings, earlier.ratings), (run.algorithms, earlier.algorithms))
    )
    for cell, series in run.cells.items():
        before = earlier.cells.get(cell, Series()).values
        if cell.rating not in ratings and any(before.get(name, one) != one for name, one in series.values.items()):
            algorithms.add(cell.algorithm)
    algorithms -= set(REFERENCES)
    return {one: f"{one} ({suffix})" for one in ratings}, {one: f"{one} ({suffix})" for one in algorithms}


def _merged(first: Series, second: Series) -> Series:
    return replace(
        first,
        values=second.values | first.values,
        by_seed=second.by_seed | first.by_seed,
        groups=second.groups | first.groups,
        read_pooled=lambda: second.pooled | first.pooled,
    )


def _joined_with(joined: Results, run: Results, suffix: str) -> Results:
    ratings, algorithms = _new_labels(joined, run, suffix)
    cells, datasets = dict(joined.cells), dict(joined.datasets)
    regrouped = {
        name for name, facts in run.datasets.items() if facts.group_keys != datasets.get(name, facts).group_keys
    }
    for cell, series in run.cells.items():
        cell = cell._replace(
            rating=ratings.get(cell.rating, cell.rating), algorithm=algorithms.get(cell.algorithm, cell.algorithm)
        )
        if cell.dataset in regrouped:
            series = replace(series, groups={})
        cells[cell] = _merged(cells[cell], series) if cell in cells else series
    for name, facts in run.datasets.items():
        boxes = {ratings.get(label, label): box for label, box in facts.quantiles.items()}
        first = datasets.get(name, facts)
        datasets[name] = replace(first, quantiles=first.quantiles | boxes)
    return replace(
        joined,
        name=f"{joined.name}+{run.name}",
        cells=cells,
        metrics=list(dict.fromkeys(joined.metrics + run.metrics)),
        ratings={ratings.get(label, label): facts for label, facts in run.ratings.items()} | joined.ratings,
        algorithms={algorithms.get(label, label): facts for label, facts in run.algorithms.items()} | joined.algorithms,
        datasets=datasets,
        test_to_train=run.test_to_train | joined.test_to_train,
        records=joined.records + run.records,
        foreign_metrics=joined.foreign_metrics | run.foreign_metrics,
    )


def join(runs: list[Results], tables: list[Results]) -> Results:
    """The first run gives the baseline."""
    for position, run in enumerate(runs):
        for earlier in runs[:position]:
            _check_runs(earlier, run)
    joined, names = runs[0], [one.name for one in runs + tables]
    for position, other in enumerate((runs + tables)[1:], 2):
        if position > len(runs):
            _check_table(joined, other)
        joined = _joined_with(joined, other, other.name if names.count(other.name) == 1 else f"run {position}")
    return joined
