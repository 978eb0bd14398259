"""Each test's result as a plain sentence, with its effect size."""

from ncrbench.report.numbers import equality_text, number_text, p_text
from ncrbench.results.results import Results
from ncrbench.stats.rank_tests import ACROSS, FRIEDMAN, MEAN_RANK, PAPER_BLOCKS, WILCOXON
from ncrbench.stats.significance import LEVEL
from ncrbench.stats.verdicts import INTERVAL, OVER_FOLDS, OVER_USERS
from ncrbench.store.comparisons import Comparison, Verdict

TEST_NAMES = {OVER_FOLDS: "corrected resampled t-test", OVER_USERS: "paired t-test over users"}
FACTOR_NOUNS = {"rating": "rating methods", "algorithm": "algorithms"}


def _p(p: float) -> str:
    return f"p {p_text(p)}" if p < 0.001 else f"p = {p_text(p)}"


def _size(effect: float) -> str:
    sizes = ((0.5, "large"), (0.3, "medium"), (0.1, "small"), (0, "negligible"))
    return next(word for least, word in sizes if abs(effect) >= least)


def _blocks(row: Comparison) -> str:
    noun = {ACROSS: "datasets", PAPER_BLOCKS: "dataset × algorithm blocks"}.get(row.scope, "users")
    return f"{row.result.n:,} {noun}"


def verdict_text(results: Results, row: Comparison) -> str:
    if row.verdict is Verdict.INCONCLUSIVE:
        return f"{row.verdict}, {equality_text(results.metric(row.metric), [row])}"
    return row.verdict or ""


def _mean_rank(row: Comparison, title: str, estimate: float) -> str:
    return f"{row.a} has a mean rank of {estimate:.2f} on {title} over {_blocks(row)} (1 is best)"


def _friedman(row: Comparison, title: str, estimate: float) -> str:
    p = row.result.p or 0.0
    return (
        f"the {FACTOR_NOUNS[row.factor]} {'differ' if p < LEVEL else 'do not differ significantly'} in {title} over "
        f"{_blocks(row)} (Friedman χ² = {row.result.statistic:,.2f}, {_p(p)}; Kendall's W = {estimate:.2f}, "
        f"a {_size(estimate)} effect)"
    )


def _wilcoxon(row: Comparison, title: str, estimate: float) -> str:
    p, side = row.p_holm or 0.0, "higher" if estimate > 0 else "lower"
    outcome = f"has a {side} {title} than" if p < LEVEL else f"does not differ significantly in {title} from"
    return (
        f"{row.a} {outcome} {row.b} over {_blocks(row)} (Wilcoxon {_p(p)} after Holm's correction; "
        f"rank-biserial r = {estimate:+.2f}, a {_size(estimate)} effect)"
    )


def _difference(row: Comparison, title: str, estimate: float) -> str:
    result, text = row.result, f"{row.a} differs from {row.b} by {number_text(estimate, signed=True)} in {title}"
    if result.ci_low is not None and result.ci_high is not None and row.p_holm is not None:
        test = f"{TEST_NAMES[row.test]}, n = {result.n:,}"
        interval = f"{number_text(result.ci_low, True)} to {number_text(result.ci_high, True)}"
        text += f" (95% interval {interval}; {test}, {_p(row.p_holm)} after Holm's correction)"
    return text


def _interval(row: Comparison, title: str, estimate: float) -> str:
    low, high, text = row.result.ci_low, row.result.ci_high, f"{row.a} has {title} {number_text(estimate)}"
    return text if low is None or high is None else f"{text} (95% interval {number_text(low)} to {number_text(high)})"


_WORDINGS = {
    INTERVAL: _interval,
    MEAN_RANK: _mean_rank,
    FRIEDMAN: _friedman,
    WILCOXON: _wilcoxon,
    OVER_FOLDS: _difference,
    OVER_USERS: _difference,
}


def sentence(results: Results, row: Comparison) -> str:
    """The `note` of a row of `stats.csv`."""
    place = "Across datasets" if row.scope in (ACROSS, PAPER_BLOCKS) else f"On {row.scope}"
    title = results.metric(row.metric).title
    if row.result.estimate is None:
        finding = f"{f'{row.a} against {row.b}' if row.b else f'the {FACTOR_NOUNS[row.factor]}'}: not tested on {title}"
    else:
        finding = _WORDINGS[row.test](row, title, row.result.estimate)
        finding += f": {verdict_text(results, row)}" if row.verdict else ""
    note = row.result.note
    return f"{place} ({row.protocol}), {finding}." + (f" {note[0].upper()}{note[1:]}." if note else "")
