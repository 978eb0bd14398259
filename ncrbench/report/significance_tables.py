"""The tests as tables. `stats.csv` has every pair; within a dataset these keep to the baseline's."""

from itertools import groupby

from ncrbench.report.document import EMPTY, Entry, Table, decimals_for, figure, number_text, p_entry, slug
from ncrbench.report.sentences import FACTOR_NOUNS, gives_verdict, sentence
from ncrbench.stats.comparisons import ACROSS, PAPER_BLOCKS, Comparison, verdict
from ncrbench.stats.results import Results
from ncrbench.stats.significance import Result


def _effect(result: Result) -> Entry:
    return Entry(EMPTY) if result.estimate is None else Entry(f"{result.estimate:+.2f}", result.estimate)


def _table(
    results: Results,
    kind: str,
    caption: str,
    columns: list[str],
    rows: list[list[Entry | str]],
    tests: list[Comparison],
) -> list[Table]:
    if not rows:
        return []
    first = tests[0]
    title = f"{results.metric(first.metric).title}, {first.protocol}, {FACTOR_NOUNS[first.factor]}: {caption}"
    notes = dict.fromkeys(note for test in tests for note in test.result.note.split("; ") if note)
    is_lead = first.metric == results.metrics[0] and first.protocol == "held-out"
    return [
        Table(
            slug(f"tests-{first.metric}-{first.protocol}-{first.factor}-{kind}"),
            title,
            columns,
            rows,
            [f"{note[0].upper()}{note[1:]}." for note in notes],
            [sentence(results, test) for test in tests],
            folded=not is_lead,
        )
    ]


def _against_baseline(results: Results, tests: list[Comparison]) -> list[Table]:
    wilcoxon = {(test.scope, frozenset((test.a, test.b))): test for test in tests if test.test == "wilcoxon"}
    rows: list[list[Entry | str]] = []
    shown = []
    for test in (test for test in tests if test.cells):
        result, paired = test.result, wilcoxon.get((test.scope, frozenset((test.a, test.b))))
        difference, interval = figure(result.estimate, signed=True), EMPTY
        if result.estimate is not None and result.ci_low is not None and result.ci_high is not None:
            decimals = decimals_for(max(abs(result.ci_low), abs(result.ci_high)))
            middle, low, high = (
                number_text(one, True, decimals) for one in (result.estimate, result.ci_low, result.ci_high)
            )
            difference, interval = Entry(middle, result.estimate), f"{low} to {high}"
        effect = paired.result.estimate if paired else None
        if paired and effect is not None and paired.a != test.a:
            effect = -effect
        outcome = verdict(result, results.metric(test.metric).direction) if gives_verdict(test) else "none"
        rows.append([
            test.scope, test.a, difference, Entry(interval), p_entry(test.p_holm),
            _effect(Result(0, estimate=effect)), p_entry(paired.p_holm if paired else None), outcome,
        ])  # fmt: skip
        shown += [test, *filter(None, [paired])]
    used = " or ".join(
        dict.fromkeys("corrected t-test" if test.test == "corrected-t" else "bootstrap" for test in tests if test.cells)
    )
    caption = (
        f"difference from {results.baseline[tests[0].factor]} ({used}), and Wilcoxon's test "
        "over users; p after Holm's correction"
    )
    columns = ["Scope", "Method", "Difference", "95% interval", "p", "Wilcoxon r", "Wilcoxon p", "Verdict"]
    return _table(results, "baseline", caption, columns, rows, shown)


def _friedman(results: Results, tests: list[Comparison]) -> list[Table]:
    shown = [test for test in tests if test.test == "friedman"]
    names = {ACROSS: "across datasets", PAPER_BLOCKS: "dataset × algorithm blocks"}
    rows: list[list[Entry | str]] = [
        [
            names.get(test.scope, test.scope),
            figure(test.result.n),
            figure(test.result.statistic),
            figure(test.result.estimate),
            p_entry(test.result.p),
        ]
        for test in shown
    ]
    caption = "Friedman's test, with users as the blocks within a dataset"
    return _table(results, "friedman", caption, ["Scope", "Blocks", "χ²", "Kendall's W", "p"], rows, shown)


def across_datasets(results: Results, tests: list[Comparison]) -> list[Table]:
    shown = [test for test in tests if test.scope == ACROSS and test.test in ("mean-rank", "wilcoxon")]
    ranks = {test.a: test.result.estimate for test in shown if test.test == "mean-rank"}
    rows: list[list[Entry | str]] = [
        [
            test.b,
            test.a,
            figure(ranks.get(test.b)),
            figure(ranks.get(test.a)),
            figure(test.result.n),
            _effect(test.result),
            p_entry(test.result.p),
            p_entry(test.p_holm),
        ]
        for test in shown
        if test.test == "wilcoxon"
    ]
    columns = ["A", "B", "Mean rank of A", "Mean rank of B", "Datasets", "r of B − A", "p", "Holm p"]
    return _table(results, "across", "Wilcoxon's test across datasets", columns, rows, shown)


def significance_tables(results: Results, comparisons: list[Comparison]) -> list[Table]:
    tables = []
    for _, family in groupby(comparisons, lambda test: (test.protocol, test.metric, test.factor)):
        tests = list(family)
        tables += _against_baseline(results, tests) + _friedman(results, tests) + across_datasets(results, tests)
    return tables
