"""The findings in words. Verdicts come from held-out ratings alone."""

from collections import Counter

import numpy as np

from ncrbench.common.wording import listed
from ncrbench.config.parameters import PAPER_RATINGS
from ncrbench.report.document import change, change_entry, number_text
from ncrbench.report.metric_tables import beats, cell_change, main_factor, reference_for
from ncrbench.report.study_tables import edge_lines, failure_lines
from ncrbench.stats.comparisons import Comparison, verdict
from ncrbench.stats.results import Cell, Results


def lead_metrics(results: Results) -> list[str]:
    """The first metric of each kind: error, order, and list."""
    leads: dict[str, str] = {}
    for name in results.metrics:
        if results.metric(name).direction:
            leads.setdefault(results.metric(name).family, name)
    return [leads[family] for family in ("error", "order", "list") if family in leads] or list(leads.values())


def _models(results: Results, protocol: str) -> list[Cell]:
    return [cell for cell in results.cells if cell.protocol == protocol and not results.is_reference(cell.algorithm)]


def _outcome(results: Results, tests: list[Comparison], baseline: str) -> str:
    """Such as: worse than original on RMSE (worse in 15 of 16 comparisons, inconclusive in 1; +0.2% to +9.8%)."""
    metric = results.metric(tests[0].metric)
    counts = Counter(verdict(test.result, metric.direction) for test in tests)
    word = "mixed" if counts["better"] or counts["worse"] else "inconclusive"
    for one, other in (("better", "worse"), ("worse", "better")):
        if 2 * counts[one] > len(tests) + counts[other]:
            word = f"mostly {one}" if counts[other] else one
    amounts = [change(metric, *(results.mean(cell, tests[0].metric) for cell in test.cells or ())) for test in tests]
    known = sorted(amount for amount in amounts if amount is not None)
    span = " to ".join(dict.fromkeys(change_entry(metric, amount).text for amount in known[:1] + known[-1:]))
    (first, count), *rest = (+counts).most_common()
    tally = f"{first} in {count} of {len(tests)} comparisons" + "".join(f", {name} in {n}" for name, n in rest)
    details = "; ".join(filter(None, [tally * (len(tests) > 1), span])) or tests[0].result.note
    return (
        f"{word} {'against' if word in ('mixed', 'inconclusive') else 'than'} {baseline} on {metric.title} ({details})"
    )


def _against_reference(results: Results, cells: list[Cell], metric: str, subject: str) -> str:
    reference = reference_for(results, metric)
    outcomes = {cell: beats(results, cell, reference, metric) for cell in cells}
    tried, winners = [cell for cell in cells if outcomes[cell] is not None], [cell for cell in cells if outcomes[cell]]
    if not tried:
        return ""
    against = f"{reference} on mean {results.metric(metric).title}"
    if len(tried) == 1:
        return f"{tried[0].algorithm} {'beat' if winners else 'did not beat'} {against}."
    varied = [name for name in ("algorithm", "rating", "dataset") if len({getattr(cell, name) for cell in tried}) > 1]
    names = [" / ".join(getattr(cell, name) for name in varied) for cell in winners]
    which = f" ({listed(names)})" if 0 < len(names) < min(4, len(tried)) else ""
    return f"{len(winners) or 'None'} of the {len(tried)} {subject} beat {against}{which}."


def _rating_findings(results: Results, metric: str, tests: list[Comparison]) -> list[str]:
    specs, baseline = results.specs("ratings"), results.baseline["rating"]
    labels = list(dict.fromkeys(test.a for test in tests))
    is_ncr = all(specs.get(label, {"name": label})["name"] in PAPER_RATINGS for label in labels)
    subject = f"{labels[0]} was" if len(labels) == 1 else "NCR was" if is_ncr else "the other rating methods were"
    text = f"On held-out ratings, {subject} {_outcome(results, tests, baseline)}."
    gains = Counter(test.a for test in tests if verdict(test.result, results.metric(metric).direction) == "better")
    if gains and len(labels) > 1 and gains.total() < len(tests):
        text += f" The gains came from {listed(f'{label} ({n})' for label, n in gains.most_common())}."
    if gains and results.metric(metric).ranks_items:  # such a gain may be no more than a drift toward popularity
        changed = [test.cells[0] for test in tests if test.cells]
        text += f" {_against_reference(results, changed, metric, 'models')}"
    return [text]


def _algorithm_findings(results: Results, metric: str, tests: list[Comparison]) -> list[str]:
    baseline, datasets = results.baseline["algorithm"], results.levels("dataset")
    labels = dict.fromkeys(test.a for test in tests)
    if main_factor(results) == "algorithm":
        return [
            f"{label} was {_outcome(results, [test for test in tests if test.a == label], baseline)}."
            for label in labels
        ]
    direction, best = results.metric(metric).direction, []
    for dataset in datasets[:6]:
        means = {
            one: results.mean(Cell(dataset, "held-out", results.baseline["rating"], one), metric)
            for one in [baseline, *labels]
        }
        known = {one: mean for one, mean in means.items() if mean is not None}
        if known:
            winner = max(known, key=lambda one: direction * known[one])
            best.append(f"{winner} ({number_text(known[winner])}) on {dataset}")
    lead = f"With {results.baseline['rating']} ratings, the best mean {results.metric(metric).title} was that of"
    return [f"{lead} {listed(best)}."] if best else []


def mean_change(results: Results, cells: list[Cell], metric: str) -> float | None:
    amounts = [amount for cell in cells if (amount := cell_change(results, cell, metric)) is not None]
    return float(np.mean(amounts)) if amounts else None


def _reproduction(results: Results, name: str) -> list[str]:
    specs, metric = results.specs("ratings"), results.metric(name)
    cells = [cell for cell in _models(results, "paper") if specs.get(cell.rating, {}).get("use") != "similarity"]
    ours, null = (
        mean_change(results, some, name) for some in (cells, [cell._replace(algorithm="null-model") for cell in cells])
    )
    if ours is None or main_factor(results) != "rating":
        return []
    beside = (
        ""
        if null is None
        else f", and that of a null model that knows nothing of taste by {change_entry(metric, null).text}"
    )
    return [
        f"Under the paper protocol, {metric.title} changed by {change_entry(metric, ours).text} on average{beside}. "
        "There each method has its own target, so this is a reproduction, not evidence."
    ]


def findings(results: Results, comparisons: list[Comparison]) -> list[str]:
    found, leads = failure_lines(results), lead_metrics(results)
    if "held-out" not in results.levels("protocol"):
        found.append("There is no verdict, as that takes held-out ratings. Add held-out to `protocols`.")
    references = []
    for metric in leads:
        if not any(results.mean(cell, metric) is not None for cell in results.cells):
            reasons = [series.reasons[metric] for series in results.cells.values() if metric in series.reasons]
            found += [f"{results.metric(metric).title} has no value: {reason}." for reason in reasons[:1]]
            continue
        for factor in ("rating", "algorithm") if metric == leads[0] else (main_factor(results),):
            tests = [
                test
                for test in comparisons
                if test.cells and (test.protocol, test.metric, test.factor) == ("held-out", metric, factor)
            ]
            if tests and (factor == "rating" or metric == leads[0] or len({test.a for test in tests}) <= 2):
                found += (_rating_findings if factor == "rating" else _algorithm_findings)(results, metric, tests)
        references.append(_against_reference(results, _models(results, "held-out"), metric, "held-out models"))
    found += filter(None, [" ".join(filter(None, references))])
    return found + [line for metric in leads[:1] for line in _reproduction(results, metric)] + edge_lines(results)
