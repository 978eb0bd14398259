"""The first screen's tables: who is best, and how each method stands to the baseline on each dataset."""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean

from ncrbench.common.wording import listed
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.evidence import MARKS, Evidence
from ncrbench.report.content.metric_tables import value_entry
from ncrbench.report.document import Block, Entry, Row, Table
from ncrbench.report.numbers import EMPTY, change_entry
from ncrbench.results.results import Results
from ncrbench.stats.verdicts import BEST
from ncrbench.store.comparisons import Comparison

SIGNIFICANCE = "* significantly better, † significantly worse (Holm's p < 0.05)"


def design_line(results: Results) -> list[Block]:
    """Each dataset's split, and how many users it tests."""
    groups, by_split = defaultdict(list), defaultdict(list)
    for name in results.datasets:
        groups[results.origin(name)].append(name)
    for origin, names in groups.items():
        folds = [details for name in names for details in results.fold_details(name)]
        facts, text = results.datasets[names[0]], names[0] if len(names) == 1 else f"{len(names)} samples of {origin}"
        if tested := [one.sizes.test_users for one in folds if one.sizes.test_users]:
            n_users = fmean(results.datasets[name].profile.users for name in names)
            text += f" ({fmean(tested):,.0f} of {n_users:,.0f} users tested{' a fold' if facts.folds > 1 else ''}"
            ranked = [one.n_ranked for one in folds if one.n_ranked]
            text += f", {fmean(ranked):,.0f} ranked)" if ranked else ")"
        by_split[facts.split].append(text)
    return (
        [" ".join(f"{split[0].upper()}{split[1:]} on {listed(texts)}." for split, texts in by_split.items())]
        if by_split
        else []
    )


def _difference(evidence: Evidence, test: Comparison | None) -> Entry:
    if test is None or (amount := evidence.change_of(test)) is None:
        return Entry(EMPTY)
    return replace(change_entry(evidence.results.metric(test.metric), amount), mark=MARKS.get(test.verdict, ""))  # type: ignore[arg-type]


def _best_row(evidence: Evidence, dataset: str, metric: str) -> Row | None:
    results, protocol = evidence.results, evidence.lead_protocol(metric)
    if not PROTOCOLS[protocol].gives_verdicts or not (ranking := results.ranking(dataset, protocol, metric)):
        return None
    best, baseline = ranking[0], results.baseline_of(ranking[0], metric)
    to_second = next((row for row in evidence.family(protocol, metric, BEST) if row.scope == dataset), None)
    references = (
        evidence.test_of(metric, best, best._replace(algorithm=one))
        for one in results.with_role(Role.REFERENCE, metric)
    )
    tests = evidence.test_of(metric, best, baseline), to_second, next(references, None)
    changes = [_difference(evidence, test) for test in tests]
    if ranking[1:2] == [baseline]:  # one pair has one verdict
        changes[1] = Entry("baseline")
    mean = replace(value_entry(results, best, metric, with_spread=False), bold=False)
    return [evidence.title(metric), results.model_name(best), mean, *changes]


def best_table(evidence: Evidence) -> list[Block]:
    results, rows = evidence.results, list[Row]()
    datasets = results.levels("dataset")
    for dataset in datasets:
        for row in filter(None, (_best_row(evidence, dataset, metric) for metric in evidence.lead_metrics)):
            rows.append([dataset, *row] if len(datasets) > 1 else row)
    baselines = dict.fromkeys(results.baseline_level("algorithm", metric) for metric in evidence.lead_metrics)
    baseline = " or ".join(baselines)
    if results.main_factor == "rating":
        baseline = f"the same algorithm with {results.baseline['rating']} ratings, or else {baseline}"
    references = dict.fromkeys(
        one for metric in evidence.lead_metrics for one in results.with_role(Role.REFERENCE, metric)
    )
    note = f"{SIGNIFICANCE}. Baseline: {baseline}." + (f" Reference: {' or '.join(references)}." if references else "")
    columns = ["Metric", "Best", "Mean", "Baseline", "Runner-up", "Reference"]
    caption = "The best model, and its change against the baseline, the runner-up and the reference row"
    return (
        [Table("best", caption, ["Dataset", *columns] if len(datasets) > 1 else columns, rows, [note])] if rows else []
    )


def changes_table(evidence: Evidence) -> list[Block]:
    """Each dataset's own relative change, as errors cannot be pooled."""
    results, factor, rows = evidence.results, evidence.results.main_factor, list[Row]()
    datasets = results.levels("dataset")
    for name in evidence.lead_metrics if len(datasets) > 1 else ():
        metric, protocols = (
            results.metric(name),
            [one for one in evidence.protocols_with(name) if PROTOCOLS[one].gives_verdicts],
        )
        for protocol in protocols if factor == "rating" else protocols[-1:]:
            for subject, tests in evidence.subjects(protocol, name, factor).items():
                standing = evidence.standing(tests)
                amounts = [*map(standing.by_dataset.get, datasets), standing.median]
                rows.append(
                    [evidence.title(name, protocol), subject, *(change_entry(metric, amount) for amount in amounts)]
                )
    caption = "Change against the baseline: each dataset's mean, and the median of all comparisons"
    return [Table("changes", caption, ["Metric", "Method", *datasets, "Median"], rows)] if rows else []
