"""Set a paper's claims beside our figures, and give each a verdict by the rule of its kind."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.common.errors import Undefined
from ncrbench.common.wording import counted, listed
from ncrbench.config.claims import Claim
from ncrbench.metrics.metric import Metric
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.evidence import entries
from ncrbench.report.content.sample_tables import chosen_settings
from ncrbench.report.document import Entry, Row, Table
from ncrbench.report.numbers import EMPTY, number_text, p_text, percent_change
from ncrbench.results.results import Results
from ncrbench.stats.rank_tests import paper_friedman, wilcoxon_across
from ncrbench.stats.significance import LEVEL, friedman_p
from ncrbench.trials import Cell

REPRODUCED, SAME_DIRECTION, NOT_REPRODUCED, NOT_TESTED = "reproduced", "same direction", "not reproduced", "not tested"
SAME_CONCLUSION = "same conclusion"
_UNPOOLED = f"{NOT_TESTED} (the datasets differ in scale)"
_RULES = (
    "A change is reproduced if it is within 25% of the paper's. It has the same direction if it has the same sign "
    "and at least a quarter of the size. A value must be within 5% of the paper's, a setting within 25%, and a count "
    "equal. Friedman's statistic gives the same conclusion if it is on the same side of p = 0.05, and is reproduced "
    "if it is also within 25%."
)
_POOLING = (
    "A change is that of the mean over datasets and algorithms. Where the datasets' scales differ, the median "
    "change is shown instead, and not tested."
)


class Ours(NamedTuple):
    text: str
    verdict: str


def _if(holds: object) -> str:
    return REPRODUCED if holds else NOT_REPRODUCED


def _is_within(share: float, ours: float, paper: float | None) -> bool:
    return paper is not None and abs(ours - paper) <= share * abs(paper)


def change_verdict(ours: float, paper: float) -> str:
    if _is_within(0.25, ours, paper):
        return REPRODUCED
    return SAME_DIRECTION if ours * paper > 0 and abs(ours) >= abs(paper) / 4 else NOT_REPRODUCED


@dataclass(frozen=True)
class _Case:
    """One claim, on the datasets at hand and under one protocol."""

    results: Results
    claim: Claim
    datasets: list[str]
    protocol: str
    reference: str | None = None  # a reference row to put in the algorithms' place

    @property
    def metric(self) -> Metric:
        return self.results.metric(self.claim.metric or "")

    @property
    def may_pool(self) -> bool:
        return PROTOCOLS[self.protocol].fits_on_all or len(set(map(self.results.origin, self.datasets))) == 1

    def means(self, labels: list[str]) -> Floats:
        """Datasets × algorithms × labels."""
        results, claim = self.results, self.claim
        if claim.of[0] in results.levels("rating"):
            others = claim.algorithms or [
                one for one in results.contenders("algorithm", claim.metric) if results.algorithms[one].uses_ratings
            ]
            places = [(label, other) for other in ([self.reference] if self.reference else others) for label in labels]
        else:
            places = [
                (results.baseline["rating"], self.reference if self.reference and label in claim.of else label)
                for label in labels
            ]
        cells = [Cell(dataset, self.protocol, *place) for dataset, place in product(self.datasets, places)]
        means = np.array([results.mean(cell, claim.metric or "") for cell in cells], dtype=float)
        if not means.size or np.isnan(means).any():
            raise Undefined
        return means.reshape(len(self.datasets), -1, len(labels))

    def scores(self) -> tuple[Floats, Floats]:
        """Of `of` and of `against`, turned so that higher is better."""
        return self.metric.direction * self.means(self.claim.of), self.metric.direction * self.means(self.claim.against)

    def statistics(self) -> list[tuple[list[float], list[float]]]:
        """For each dataset, the box-plot statistic of each label in `of`, and of each in `against`."""
        found = []
        for dataset in self.datasets:
            boxes = self.results.datasets[dataset].quantiles
            if self.reference or not set(self.claim.of + self.claim.against) <= set(boxes):
                raise Undefined
            values = {label: getattr(box, self.claim.statistic or "") for label, box in boxes.items()}
            if None in values.values():
                raise Undefined
            found.append(([values[label] for label in self.claim.of], [values[label] for label in self.claim.against]))
        return found


def _change(case: _Case) -> Ours:
    of, against = case.means(case.claim.of), case.means(case.claim.against).mean(axis=2, keepdims=True)
    if case.may_pool:
        if (amount := percent_change(of.mean(), against.mean())) is None:
            raise Undefined
        return Ours(f"{amount:+z,.1f}%", change_verdict(amount, case.claim.paper or 0))
    amounts = [percent_change(*pair) for pair in np.broadcast(of, against)]
    if not (known := [amount for amount in amounts if amount is not None]):
        raise Undefined
    return Ours(f"median {np.median(known):+z,.1f}%", _UNPOOLED)


def _value(case: _Case) -> Ours:
    mean = float(case.means(case.claim.of).mean())
    if case.metric.kind.has_units and not case.may_pool:
        return Ours(EMPTY, _UNPOOLED)
    return Ours(number_text(mean), _if(_is_within(0.05, mean, case.claim.paper)))


def _setting(case: _Case) -> Ours:
    claim, results = case.claim, case.results
    wanted = {Cell(dataset, case.protocol, results.baseline["rating"], claim.of[0]) for dataset in case.datasets}
    found = [values for cell, name, values in chosen_settings(results) if cell in wanted and name == claim.setting]
    if case.reference or not np.isfinite(values := np.concatenate([*found, []])).any():
        raise Undefined
    mean = float(np.nanmean(values))
    return Ours(number_text(mean), _if(_is_within(0.25, mean, claim.paper)))


def _friedman(case: _Case) -> Ours:
    result = paper_friedman(case.means(case.claim.of))
    if not PROTOCOLS[case.protocol].fits_on_all or result.statistic is None or result.p is None:
        raise Undefined
    paper, verdict = case.claim.paper or 0, NOT_REPRODUCED
    if (result.p < LEVEL) == (friedman_p(paper, len(case.claim.of)) < LEVEL):
        verdict = REPRODUCED if _is_within(0.25, result.statistic, paper) else SAME_CONCLUSION
    return Ours(number_text(result.statistic), verdict)


def _times_best(case: _Case) -> Ours:
    of, against = case.scores()
    count = int((of.mean(axis=(1, 2)) > against.mean(axis=1).max(axis=1)).sum())
    return Ours(f"{count} of {len(of)}", _if(count == case.claim.paper))


def _best(case: _Case) -> Ours:
    claim, scores = case.claim, np.concatenate(case.scores(), axis=2)
    if case.metric.kind.has_units and not case.may_pool:  # each dataset in units of its own mean
        scores = scores / np.abs(scores).mean(axis=(1, 2), keepdims=True)
    means, n_of = scores.mean(axis=(0, 1)), len(claim.of)
    return Ours(f"{(claim.of + claim.against)[means.argmax()]} is best", _if(means[:n_of].mean() > means[n_of:].max()))


def _always_better(case: _Case) -> Ours:
    of, against = case.scores()
    count = int((of > against.max(axis=2, keepdims=True)).all(axis=(1, 2)).sum())
    return Ours(f"on {count} of {len(of)}", _if(count >= (case.claim.at_least or 0)))


def _significant(case: _Case) -> Ours:
    blocks = np.column_stack([case.means(labels).mean(axis=(1, 2)) for labels in (case.claim.of, case.claim.against)])
    if 2 / 2 ** len(blocks) >= case.claim.level:  # the least p that Wilcoxon's test can give
        return Ours(EMPTY, f"{NOT_TESTED} (too few datasets)")
    result = wilcoxon_across(blocks, case.metric.kind.has_units)
    if result.p is None or result.estimate is None:
        return Ours("no difference", NOT_REPRODUCED)
    is_better = result.estimate * case.metric.direction > 0
    return Ours(
        f"{'better' if is_better else 'worse'}, p {p_text(result.p)}", _if(is_better and result.p < case.claim.level)
    )


def _spans(found: list[tuple[list[float], list[float]]]) -> str:
    def span(values: list[float]) -> str:
        return " to ".join(
            dict.fromkeys(f"{one:,}" if isinstance(one, int) else f"{one:.3g}" for one in (min(values), max(values)))
        )

    return "; ".join(" against ".join(span(side) for side in sides if side) for sides in found)


def _lower(case: _Case) -> Ours:
    found = case.statistics()
    return Ours(_spans(found), _if(all(max(of) < min(against) for of, against in found)))


def _nearly_equal(case: _Case) -> Ours:
    found = case.statistics()
    return Ours(_spans(found), _if(all(max(of) - min(of) <= case.claim.within * max(of) for of, _ in found)))


def _between(case: _Case) -> Ours:
    found, low, high = case.statistics(), case.claim.low or 0, np.inf if case.claim.high is None else case.claim.high
    return Ours(_spans(found), _if(all(low <= min(of) and max(of) <= high for of, _ in found)))


_KINDS: dict[str, Callable[[_Case], Ours]] = {
    "change": _change,
    "value": _value,
    "setting": _setting,
    "friedman": _friedman,
    "times-best": _times_best,
    "best": _best,
    "always-better": _always_better,
    "significant": _significant,
    "lower": _lower,
    "nearly-equal": _nearly_equal,
    "between": _between,
}


def _ours(case: _Case) -> Ours:
    try:
        return _KINDS[case.claim.kind](case) if case.datasets else Ours(EMPTY, NOT_TESTED)
    except Undefined:
        return Ours(EMPTY, NOT_TESTED)


def _reference_text(case: _Case) -> str:
    """The same figure for the null model; or, for a change in a list metric, the level of the reference list."""
    references = case.results.with_role(Role.REFERENCE, case.claim.metric) if case.claim.metric else []
    if not references:
        return EMPTY
    beside = replace(case, reference=references[0])
    if case.results.algorithms[references[0]].uses_ratings:
        return _ours(beside).text
    try:
        theirs, ours = (one.means(case.claim.of).mean() for one in (beside, case))
    except Undefined:
        return EMPTY
    return f"{references[0]} {number_text(theirs)}, ours {number_text(ours)}" if case.claim.kind == "change" else EMPTY


def _with_fair_model(case: _Case, text: str) -> str:
    """A diagnostic sees test ratings, so the result of the model that it belongs to is shown beside it."""
    claim, owners = case.claim, dict[str, str]()
    for label, entry in entries(case.results, "algorithms").items():
        for name in entry.get("diagnostics", []):
            owners |= {name: label, f"{name} ({label})": label}
    labels = claim.of + claim.against
    swaps = {one: owners[one] for one in labels if one in owners and one in case.results.with_role(Role.DIAGNOSTIC)}
    if not swaps or text == EMPTY:
        return text
    fair = {key: [swaps.get(one, one) for one in getattr(claim, key)] for key in ("of", "against")}
    return f"{text} (with {listed(swaps.values())}: {_ours(replace(case, claim=claim.model_copy(update=fair))).text})"


def _row(results: Results, claim: Claim, protocols: list[str]) -> Row:
    origins = {name: {name, results.origin(name)} for name in results.datasets}
    datasets = [name for name in origins if not claim.datasets or origins[name] & set(claim.datasets)]
    cases = [_Case(results, claim, datasets, protocol) for protocol in protocols]
    found = list(map(_ours, cases))
    verdict = found[0].verdict
    if lacking := [name for name in claim.datasets if not any(name in names for names in origins.values())]:
        verdict = f"{NOT_TESTED} (no {', '.join(lacking)})"
    elif claim.metric and (reason := results.metric(claim.metric).no_claims):
        verdict = f"{NOT_TESTED} ({reason})"
    paper = "holds" if claim.paper is None else f"{claim.paper:+.1f}%" if claim.kind == "change" else f"{claim.paper:g}"
    texts = (_with_fair_model(case, one.text) for case, one in zip(cases, found, strict=True))
    return [claim.text, Entry(paper, claim.paper), *texts, _reference_text(cases[0]), verdict]


def claims_table(results: Results) -> list[Table]:
    """Verdicts use the paper's own protocol, if it was run."""
    claims = [claim for record in results.records for claim in record.config.claims]
    protocols = sorted(results.levels("protocol"), key=lambda name: PROTOCOLS[name].fairness)
    columns = ["Claim", "Paper", *(f"Ours, {protocol}" for protocol in protocols), "Reference", "Verdict"]
    notes = [
        f"Verdicts use the {protocols[0]} protocol. Reference: the same for a model that ignores taste. {_RULES}",
        _POOLING,
    ]
    rows = [_row(results, claim, protocols) for claim in claims]
    return [Table("claims", "The paper's claims beside our results", columns, rows, notes)] if rows else []


def claims_count(tables: list[Table]) -> list[str]:
    verdicts = Counter(str(row[-1]).partition(" (")[0] for table in tables for row in table.rows)
    counts = (f"{n} {verdict}" for verdict, n in verdicts.most_common())
    return [f"Of the paper's {counted(verdicts.total(), 'claim')}: {listed(counts)}."] if verdicts else []
