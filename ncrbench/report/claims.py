"""Set a paper's claims beside our figures, and give each a verdict by one rule."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.config.claims import Claim
from ncrbench.report.document import EMPTY, Block, Entry, Table, number_text, p_text, percent_change
from ncrbench.report.sample_tables import chosen_settings
from ncrbench.stats.comparisons import paper_friedman, wilcoxon_across
from ncrbench.stats.results import Cell, Results

_TOLERANCE = 0.25


@dataclass(frozen=True)
class Ours:
    text: str
    value: float | bool  # a figure to set beside the paper's, or whether a statement holds


@dataclass(frozen=True)
class _Test:
    """One claim, on the datasets at hand and under one protocol."""

    results: Results
    claim: Claim
    datasets: list[str]
    protocol: str
    reference: str | None = None  # a reference row to put in the algorithms' place

    def means(self, labels: list[str]) -> Floats:
        """Datasets × algorithms × labels, with NaN where a result is missing."""
        results = self.results
        if self.claim.of[0] in results.levels("rating"):
            others = [self.reference] if self.reference else results.contenders("algorithm")
            cells = [
                Cell(one, self.protocol, label, other) for one, other, label in product(self.datasets, others, labels)
            ]
        else:
            labels = [self.reference if self.reference and label in self.claim.of else label for label in labels]
            cells = [
                Cell(one, self.protocol, results.baseline["rating"], label)
                for one, label in product(self.datasets, labels)
            ]
        means = [results.mean(cell, self.claim.metric or "") for cell in cells]
        return np.array(means, dtype=float).reshape(len(self.datasets), -1, len(labels))

    def ours(self) -> Ours | None:
        claim = self.claim
        if not self.datasets:
            return None
        if claim.statistic or claim.setting:
            return None if self.reference else self._of_boxes() if claim.statistic else self._of_settings()
        means = self.means(claim.of + claim.against)
        return (
            None if np.isnan(means).any() else self._of_means(means[..., : len(claim.of)], means[..., len(claim.of) :])
        )

    def _of_means(self, of: Floats, against: Floats) -> Ours | None:
        claim, metric = self.claim, self.results.metric(self.claim.metric or "")
        if claim.kind == "value":
            return Ours(number_text(of.mean()), float(of.mean()))
        if claim.kind == "friedman":
            statistic = paper_friedman(of).statistic if self.protocol == "paper" else None
            return None if statistic is None else Ours(number_text(statistic), statistic)
        if claim.kind == "change":
            amount = percent_change(of.mean(), against.mean())
            by_cell = (
                f" (by cell {100 * np.mean(of / against[..., :1] - 1):+z,.1f}%)"
                if against.all() and of.size > 1
                else ""
            )
            return None if amount is None else Ours(f"{amount:+,.2f}%{by_cell}", amount)
        if claim.kind == "significant":
            result = wilcoxon_across(
                np.column_stack([of.mean(axis=(1, 2)), against.mean(axis=(1, 2))]), metric.family == "error"
            )
            if result.p is None or result.estimate is None:
                return Ours("no difference", False)
            better = result.estimate * metric.direction > 0
            return Ours(f"{'better' if better else 'worse'}, p {p_text(result.p)}", better and result.p < claim.level)
        of, against = metric.direction * of, metric.direction * against
        if claim.kind == "best":
            means = np.concatenate([of, against], axis=2).mean(axis=(0, 1))
            return Ours(
                f"{(claim.of + claim.against)[means.argmax()]} is best", bool(of.mean() > means[len(claim.of) :].max())
            )
        if claim.kind == "times-best":
            count = int((of.mean(axis=(1, 2)) > against.mean(axis=1).max(axis=1)).sum())
            return Ours(f"{count} of {len(of)}", count)
        count = int((of > against.max(axis=2, keepdims=True)).all(axis=(1, 2)).sum())
        return Ours(f"on {count} of {len(of)}", count >= (claim.at_least or 0))

    def _of_settings(self) -> Ours | None:
        wanted = {
            Cell(dataset, self.protocol, self.results.baseline["rating"], self.claim.of[0]) for dataset in self.datasets
        }
        found = [
            values
            for cell, name, values in chosen_settings(self.results)
            if cell in wanted and name == self.claim.setting
        ]
        values = np.concatenate([*found, []])
        return Ours(number_text(np.nanmean(values)), float(np.nanmean(values))) if np.isfinite(values).any() else None

    def _of_boxes(self) -> Ours | None:
        claim, texts, holds = self.claim, [], True
        for dataset in self.datasets:
            boxes = self.results.datasets[dataset]["quantiles"]
            if not set(claim.of + claim.against) <= set(boxes):
                return None
            values = {
                label: box["median"] if claim.statistic == "median" else box["q3"] - box["q1"]
                for label, box in boxes.items()
            }
            of, against = [values[label] for label in claim.of], [values[label] for label in claim.against]
            holds &= max(of) < min(against) if claim.kind == "lower" else max(of) - min(of) <= claim.within * max(of)
            spans = (
                " to ".join(dict.fromkeys(f"{one:.3g}" for one in (min(some), max(some))))
                for some in (of, against)
                if some
            )
            texts.append(" against ".join(spans))
        return Ours("; ".join(texts), holds)


def claim_verdict(claim: Claim, ours: float | bool) -> str:
    if isinstance(ours, bool) or claim.paper is None:
        return "reproduced" if ours else "not reproduced"
    if np.sign(ours) != np.sign(claim.paper):
        return "not reproduced"
    return "reproduced" if abs(ours - claim.paper) <= _TOLERANCE * abs(claim.paper) else "same direction"


def _reference_text(test: _Test) -> str:
    metric = test.claim.metric
    if not (metric and test.results.metric(metric).ranks_items):
        null = replace(test, reference="null-model").ours()
        return null.text if null else EMPTY
    if test.claim.kind != "change" or not test.ours():
        return EMPTY
    popular, ours = (
        replace(test, reference="most-popular").means(test.claim.of).mean(),
        test.means(test.claim.of).mean(),
    )
    return EMPTY if np.isnan(popular) else f"most-popular {number_text(popular)}, ours {number_text(ours)}"


def claims_table(results: Results) -> list[Block]:
    claims = [Claim(**claim) for record in results.records for claim in record["config"].get("claims", [])]
    protocols = sorted(
        results.levels("protocol"), reverse=True
    )  # the verdict is on the paper's own terms, if they were run
    origins = {name: {name, about.get("sample_of")} for name, about in results.datasets.items()}
    rows: list[list[Entry | str]] = []
    for claim in claims:
        datasets = [name for name in origins if not claim.datasets or origins[name] & set(claim.datasets)]
        lacking = [name for name in claim.datasets if not any(name in names for names in origins.values())]
        tests = [_Test(results, claim, datasets, protocol) for protocol in protocols]
        found = [test.ours() for test in tests]
        verdict = claim_verdict(claim, found[0].value) if found[0] and not lacking else "not tested"
        paper = (
            "holds" if claim.paper is None else f"{claim.paper:+.2f}%" if claim.kind == "change" else f"{claim.paper:g}"
        )
        ours = [one.text if one else EMPTY for one in found]
        rows.append(
            [
                claim.text,
                Entry(paper, claim.paper),
                *ours,
                _reference_text(tests[0]),
                verdict + f" (no {', '.join(lacking)})" * bool(lacking),
            ]
        )
    columns = ["Claim", "Paper", *(f"Ours, {protocol}" for protocol in protocols), "Null model", "Verdict"]
    notes = [
        f"The verdict and the null model's figure are from the {protocols[0]} protocol. "
        "Reproduced: the same sign and within "
        "a quarter of the paper's figure, or a statement that holds. Same direction: only the sign agrees.",
        "A change is that of the mean over all cells; 'by cell' is the mean of the cells' own changes.",
    ]
    return [Table("claims", "The paper's claims beside our results", columns, rows, notes)] if rows else []
