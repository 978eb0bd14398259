"""The table for a paper: methods as rows, and a column for each dataset and metric."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ncrbench.common.wording import listed
from ncrbench.metrics.metric import LIST
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.evidence import MARKS, Evidence
from ncrbench.report.content.metric_tables import OWN_TARGETS, places, value_entry
from ncrbench.report.content.overview import CALIBRATED
from ncrbench.report.content.sentences import TEST_NAMES
from ncrbench.report.content.tuning_tables import searches
from ncrbench.report.document import Block, Entry, Row, Table
from ncrbench.report.numbers import EMPTY
from ncrbench.results.results import Results
from ncrbench.trials import Cell

_ARROWS = {1: " ↑", -1: " ↓", 0: ""}


def _entry(evidence: Evidence, cell: Cell, metric: str) -> Entry:
    results = evidence.results
    entry = value_entry(results, cell, metric, with_spread=False)
    test = evidence.test_of(metric, cell, results.baseline_of(cell, metric))
    is_second = entry.number is not None and entry.number == places(results, cell, metric)[1]
    mark = MARKS.get(test.verdict, "") if test and test.verdict else ""
    return replace(
        entry, spread=None, mark=mark, underlined=is_second and results.role(cell.algorithm) is Role.CONTENDER
    )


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
    n_ranked = {details.n_ranked or 0 for name in results.datasets for details in results.fold_details(name)}
    if LIST in kinds and (reached := n_ranked & {record.config.top_n["users"] for record in results.records}):
        yield f"Lists are judged for at most {max(reached):,} users per fold"


def _tuned(results: Results) -> str:
    """Such as: SVD and NMF by RMSE; EASE by nDCG@10."""
    by_metric: dict[str, dict[str, None]] = defaultdict(dict)
    for cell, by_fold in searches(results):
        labels = by_metric[results.metric(next(iter(by_fold.values())).metric).title]
        if results.algorithms[cell.algorithm].is_tuned:
            labels[cell.algorithm] = None
        if results.algorithms[cell.algorithm].uses_ratings and results.ratings[cell.rating].choices:
            labels[cell.rating] = None
    return "; ".join(f"{listed(labels)} by {title}" for title, labels in by_metric.items() if labels)


def _caption(evidence: Evidence, metrics: list[str]) -> str:
    results = evidence.results
    splits = dict.fromkeys(facts.split for facts in results.datasets.values())
    protocols = {metric: evidence.lead_protocol(metric) for metric in metrics}
    is_mean = any(len(folds) > 1 for series in results.cells.values() for folds in series.values.values())
    sentences = [("Means over " if is_mean else "Split: ") + (" or ".join(splits) or "the folds")]
    if calibrated := [results.metric(name).title for name, one in protocols.items() if PROTOCOLS[one].needs_validation]:
        sentences.append(f"{listed(calibrated)}: {CALIBRATED}")
    sentences += _limits(results, metrics)
    sentences.append("The best model in each column is bold, and the second underlined")
    if results.with_role(Role.REFERENCE):
        sentences[-1] += "; the last rows ignore taste, and are not ranked"
    tested = [
        row
        for name, one in protocols.items()
        for factor in ("rating", "algorithm")
        for row in evidence.family(one, name, factor)
    ]
    if tests := dict.fromkeys(TEST_NAMES[row.test] for row in tested if row.verdict and row.p_holm is not None):
        by_baseline: dict[str, list[str]] = {}
        for name in filter(lambda name: results.metric(name).direction, metrics):
            by_baseline.setdefault(results.baseline_level("algorithm", name), []).append(results.metric(name).title)
        baseline = listed(
            f"{label} ({', '.join(titles)})" if len(by_baseline) > 1 else label for label, titles in by_baseline.items()
        )
        if results.main_factor == "rating":
            original = results.baseline["rating"]
            baseline = (
                f"the same algorithm with {original} ratings; rows with {original} ratings are compared with {baseline}"
            )
        sentences.append(
            f"* marks a value significantly better, and † one significantly worse, than {baseline} "
            f"({' or '.join(tests)}, p < 0.05 after Holm's correction)"
        )
    if tuned := _tuned(results):
        sentences.append(f"Tuned on validation data: {tuned}")
    if not all(PROTOCOLS[one].gives_verdicts for one in protocols.values()):
        sentences.append(OWN_TARGETS.removesuffix("."))
    return ". ".join(sentences)


def main_table(evidence: Evidence) -> list[Block]:
    results, shows_ratings = evidence.results, evidence.results.main_factor == "rating"
    metrics = [name for name in results.metrics if results.contenders("algorithm", name)]
    columns = [
        (dataset, name, evidence.lead_protocol(name)) for dataset, name in product(results.levels("dataset"), metrics)
    ]
    rows, rules = list[Row](), set[int]()
    for role in (Role.CONTENDER, Role.REFERENCE, Role.CHANCE):
        for position, algorithm in enumerate(results.with_role(role)):
            varies = role is Role.CONTENDER and results.algorithms[algorithm].uses_ratings
            if (role is Role.REFERENCE and not position) or (shows_ratings and role is Role.CONTENDER):
                rules.add(len(rows))
            for rating in results.levels("rating") if varies else [results.baseline["rating"]]:
                entries = [
                    _entry(evidence, Cell(dataset, protocol, rating, algorithm), name)
                    for dataset, name, protocol in columns
                ]
                labels = [algorithm, rating if varies else ""] if shows_ratings else [algorithm]
                if any(entry.text != EMPTY for entry in entries):
                    rows.append([*labels, *entries])
    heads = ["Algorithm", "Ratings"] if shows_ratings else ["Method"]
    titles = [results.metric(name).title + _ARROWS[results.metric(name).direction] for _, name, _ in columns]
    groups = [""] * len(heads) + [dataset for dataset, *_ in columns]
    table = Table(
        "main", _caption(evidence, metrics), heads + titles, rows, groups=groups, rules_before=frozenset(rules - {0})
    )
    return [table] if rows else []
