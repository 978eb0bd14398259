"""The table for a paper: methods as rows, and a column for each dataset and metric."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from ncrbench.common.wording import listed
from ncrbench.metrics.metric import LIST
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.evidence import Evidence, mark_of
from ncrbench.report.content.metric_tables import CALIBRATED, FAILED, OWN_TARGETS, column_decimals, places, value_entry
from ncrbench.report.content.sentences import TEST_NAMES
from ncrbench.report.content.setup import ranked_limit
from ncrbench.report.content.tuning_tables import searches
from ncrbench.report.document import Block, Entry, Prose, Row, Table, named
from ncrbench.report.numbers import EMPTY
from ncrbench.results.results import FACTORS, Results
from ncrbench.trials import Cell

_ARROWS = {1: " ↑", -1: " ↓", 0: ""}
_ANY = "any"


class _Column(NamedTuple):
    dataset: str
    protocol: str
    metric: str
    decimals: int


def _columns(evidence: Evidence) -> list[_Column]:
    results, datasets, columns = evidence.results, evidence.results.levels("dataset"), []
    for metric in (name for name in results.metrics if results.contenders("algorithm", name)):
        protocol = evidence.lead_protocol(metric)
        having = [one for one in datasets if results.models(one, protocol, metric)]
        decimals = [column_decimals(results, one, protocol, metric) for one in having]
        if decimals and max(decimals) - min(decimals) == 1:  # a metric should look the same on each dataset
            decimals = [max(decimals)] * len(decimals)
        columns += [_Column(one, protocol, metric, n) for one, n in zip(having, decimals, strict=True)]
    return sorted(columns, key=lambda column: datasets.index(column.dataset))


def _entry(evidence: Evidence, column: _Column, rating: str, algorithm: str, with_spread: bool) -> Entry:
    results, metric, cell = evidence.results, column.metric, Cell(column.dataset, column.protocol, rating, algorithm)
    entry = value_entry(results, cell, metric, with_spread, column.decimals)
    test = evidence.test_of(metric, cell, results.baseline_of(cell, metric))
    is_second = entry.number is not None and entry.number == places(results, cell, metric)[1]
    return replace(entry, mark=mark_of(test), underlined=is_second and results.role(algorithm) is Role.CONTENDER)


def _limits(results: Results, metrics: list[str]) -> Iterator[str]:
    """What a reader would otherwise take for granted about the data."""
    kinds, samples = [results.metric(name).kind for name in metrics], dict[str, int]()
    for name, facts in results.datasets.items():
        if facts.sample_of:
            samples.setdefault(results.origin(name), facts.profile.users)
    if samples:
        yield f"Sampled: {listed(f'{n:,} users of {name}' for name, n in samples.items())}"
    logs = dict.fromkeys(results.origin(name) for name, facts in results.datasets.items() if facts.is_logarithm)
    if logs and any(kind.has_units for kind in kinds):
        yield f"Errors on {listed(logs)} are of ln(1 + value)"
    if LIST in kinds and (limit := ranked_limit(results)):
        yield f"Lists are judged for at most {limit:,} users per fold"


def _tuned(results: Results) -> str:
    """Such as: SVD and NMF by RMSE; EASE by nDCG@10."""
    by_metric: dict[str, dict[str, None]] = defaultdict(dict)
    for cell, by_fold in searches(results):
        labels = by_metric[results.metric(next(iter(by_fold.values())).metric).title]
        if results.algorithms[cell.algorithm].is_tuned:
            labels[named(cell.algorithm)] = None
        if results.algorithms[cell.algorithm].uses_ratings and results.ratings[cell.rating].choices:
            labels[named(cell.rating)] = None
    return "; ".join(f"{listed(labels)} by {title}" for title, labels in by_metric.items() if labels)


def _significance(evidence: Evidence, protocols: dict[str, str]) -> Iterator[str]:
    results, by_baseline = evidence.results, defaultdict(list)
    rows = (row for (name, one), by in product(protocols.items(), FACTORS) for row in evidence.family(one, name, by))
    if not (tests := dict.fromkeys(TEST_NAMES[row.test] for row in rows if row.verdict and row.p_holm is not None)):
        return
    for name in filter(lambda name: results.metric(name).direction, protocols):
        by_baseline[named(results.baseline_level("algorithm", name))].append(results.metric(name).title)
    baseline = listed(
        f"{label} ({', '.join(titles)})" if len(by_baseline) > 1 else label for label, titles in by_baseline.items()
    )
    if results.main_factor == "rating":
        original = named(results.baseline["rating"])
        baseline = f"the same algorithm with {original} ratings or, in the other rows, than {baseline}"
    yield (
        f"* marks a value significantly better, and † one significantly worse, than {baseline} "
        f"({' or '.join(tests)}, p < 0.05 after Holm's correction)"
    )


def _caption(evidence: Evidence, protocols: dict[str, str], with_spread: bool) -> Prose:
    results = evidence.results
    splits = " or ".join(dict.fromkeys(facts.split for facts in results.datasets.values())) or "the folds"
    is_mean = any(len(folds) > 1 for series in results.cells.values() for folds in series.values.values())
    what = "Means ± standard deviations over" if with_spread else "Means over" if is_mean else "Results with"
    sentences = [f"{what} {splits}"]
    if calibrated := [results.metric(name).title for name, one in protocols.items() if PROTOCOLS[one].needs_validation]:
        sentences.append(f"{listed(calibrated)}: {CALIBRATED}")
    sentences += _limits(results, list(protocols))
    sentences.append("The best model in each column is bold, and the second underlined")
    if results.with_role(Role.REFERENCE):
        sentences[-1] += "; the last rows ignore taste, and are not ranked"
    sentences += _significance(evidence, protocols)
    if tuned := _tuned(results):
        sentences.append(f"Tuned on validation data: {tuned}")
    if not all(PROTOCOLS[one].gives_verdicts for one in protocols.values()):
        sentences.append(OWN_TARGETS.removesuffix("."))
    return Prose(". ".join(sentences))


def _gaps(results: Results, columns: list[_Column], rows: list[Row]) -> Iterator[str]:
    """Explain every entry that is not a number."""
    texts = {entry.text for row in rows for entry in row if isinstance(entry, Entry)}
    if EMPTY in texts:
        yield f"{EMPTY}: the model does not give what the metric measures, such as predicted ratings or a ranked list."
        shown = {column[:3] for column in columns}
        reasons = (
            f"{results.metric(metric).title} also has no value where {reason.partition(';')[0]}."
            for cell, series in results.cells.items()
            for metric, reason in series.reasons.items()
            if (cell.dataset, cell.protocol, metric) in shown
        )
        yield from dict.fromkeys(reasons)
    if FAILED in texts:
        yield f"“{FAILED}”: the model stopped with an error."
    if any(row[1] == _ANY for row in rows):
        yield f"Ratings “{_ANY}”: the rating method does not affect the model."


def main_table(evidence: Evidence, with_spread: bool = False) -> list[Block]:
    """`with_spread` adds the standard deviations over folds; there is no such table if there is one fold."""
    results, shows_ratings, columns = evidence.results, evidence.results.main_factor == "rating", _columns(evidence)
    rows, rules = list[Row](), set[int]()
    for role in (Role.CONTENDER, Role.REFERENCE, Role.CHANCE):
        for position, algorithm in enumerate(results.with_role(role)):
            uses_ratings = results.algorithms[algorithm].uses_ratings
            if (role is Role.REFERENCE and not position) or (shows_ratings and role is Role.CONTENDER):
                rules.add(len(rows))
            varies = role is Role.CONTENDER and uses_ratings
            for rating in results.levels("rating") if varies else [results.baseline["rating"]]:
                entries = [_entry(evidence, column, rating, algorithm, with_spread) for column in columns]
                labels = [algorithm, rating if uses_ratings else _ANY] if shows_ratings else [algorithm]
                if any(entry.text != EMPTY for entry in entries):
                    rows.append([*labels, *entries])
    spreads = (entry.spread for row in rows for entry in row if isinstance(entry, Entry))
    if not rows or (with_spread and all(spread is None for spread in spreads)):
        return []
    heads = ["Algorithm", "Ratings"] if shows_ratings else ["Method"]
    titles = [metric.title + _ARROWS[metric.direction] for metric in (results.metric(one.metric) for one in columns)]
    caption = _caption(evidence, {column.metric: column.protocol for column in columns}, with_spread)
    gaps, groups = " ".join(_gaps(results, columns, rows)), [""] * len(heads) + [one.dataset for one in columns]
    name, notes = "main-sd" if with_spread else "main", [gaps] if gaps else []
    return [Table(name, caption, heads + titles, rows, notes, groups=groups, rules_before=frozenset(rules - {0}))]
