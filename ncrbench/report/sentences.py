"""Each test's result as a plain sentence, with its effect size."""

from ncrbench.report.document import number_text, p_text
from ncrbench.stats.comparisons import ACROSS, PAPER_BLOCKS, Comparison, verdict
from ncrbench.stats.results import Results
from ncrbench.stats.significance import LEVEL

FACTOR_NOUNS = {"rating": "rating methods", "algorithm": "algorithms"}


def _p(p: float) -> str:
    return f"p {p_text(p)}" if p < 0.001 else f"p = {p_text(p)}"


def _size(effect: float) -> str:
    return next(
        word
        for least, word in ((0.5, "large"), (0.3, "medium"), (0.1, "small"), (0, "negligible"))
        if abs(effect) >= least
    )


def gives_verdict(row: Comparison) -> bool:
    return (row.protocol, row.factor) != ("paper", "rating")


def _finding(results: Results, row: Comparison) -> str | None:
    metric, result = results.metric(row.metric), row.result
    blocks = {ACROSS: "datasets", PAPER_BLOCKS: "dataset × algorithm blocks"}.get(row.scope, "users")
    if result.estimate is None:
        return None
    if row.test == "mean-rank":
        return (
            f"{row.a} has a mean rank of {result.estimate:.2f} on {metric.title} over {result.n} datasets (1 is best)"
        )
    if row.test == "friedman" and result.p is not None:
        outcome = "differ" if result.p < LEVEL else "cannot be told apart"
        return (
            f"the {FACTOR_NOUNS[row.factor]} {outcome} in {metric.title} over {result.n:,} {blocks} (Friedman "
            f"χ² = {result.statistic:,.2f}, {_p(result.p)}; Kendall's W = "
            f"{result.estimate:.2f}, a {_size(result.estimate)} effect)"
        )
    if row.test == "wilcoxon" and row.p_holm is not None:
        side = "higher" if result.estimate > 0 else "lower"
        outcome = (
            f"has a {side} {metric.title} than" if row.p_holm < LEVEL else f"cannot be told in {metric.title} from"
        )
        return (
            f"{row.a} {outcome} {row.b} over {result.n:,} {blocks} (Wilcoxon {_p(row.p_holm)} after Holm's correction; "
            f"rank-biserial r = {result.estimate:+.2f}, a {_size(result.estimate)} effect)"
        )
    text = f"{row.a} differs from {row.b} by {number_text(result.estimate, signed=True)} in {metric.title}"
    if result.ci_low is not None and result.ci_high is not None and result.p is not None:
        test = (
            f"corrected t-test over {result.n} folds"
            if row.test == "corrected-t"
            else f"bootstrap over {result.n:,} users"
        )
        text += (
            f" (95% interval {number_text(result.ci_low, True)} to "
            f"{number_text(result.ci_high, True)}; {test}, {_p(result.p)})"
        )
    return f"{text}: {verdict(result, metric.direction)}" if gives_verdict(row) else text


def sentence(results: Results, row: Comparison) -> str:
    place = "Across datasets" if row.scope in (ACROSS, PAPER_BLOCKS) else f"On {row.scope}"
    subject = f"{row.a} against {row.b}" if row.b else f"the {FACTOR_NOUNS[row.factor]}"
    finding = _finding(results, row) or f"there is no {results.metric(row.metric).title} result for {subject}"
    note = row.result.note
    return f"{place} ({row.protocol}), {finding}." + (f" {note[0].upper()}{note[1:]}." if note else "")
