"""Put the parts in order: the full report, and the summary that ends a run."""

from collections import Counter
from dataclasses import replace
from itertools import product

import yaml

from ncrbench.common.wording import counted, listed
from ncrbench.report.claims import claims_table
from ncrbench.report.document import EMPTY, Block, Entry, Listing, Picture, Section, Table, change_entry, figure
from ncrbench.report.findings import findings, lead_metrics, mean_change
from ncrbench.report.metric_tables import long_table, main_factor, paper_layout, row_label, value_entry, wide_table
from ncrbench.report.sample_tables import are_samples, lead_cell, mean_over, sample_tables
from ncrbench.report.significance_tables import significance_tables
from ncrbench.report.study_tables import datasets_table, tuning_table, who_gains_tables
from ncrbench.stats.comparisons import Comparison
from ncrbench.stats.results import Cell, Results

_NCR = (
    "T. Fahrudin and D. R. Wijaya, New custom rating for improving recommendation system performance, "
    "Journal of Big Data, 2024, doi:10.1186/s40537-024-00952-3"
)
_PS_CF = "I. Im and B. H. Kim, The Effect of the Personalized Settings for CF-Based Recommender Systems, 2012"
_SURPRISE = "N. Hug, Surprise: A Python library for recommender systems, JOSS 5(52), 2020, doi:10.21105/joss.02174"
_CORRECTED_T = "C. Nadeau and Y. Bengio, Inference for the Generalization Error, Machine Learning 52, 2003"
_TESTS = (
    "A verdict rests on the 95% interval of the difference from the baseline, taken one comparison at a time. "
    "The tests over users speak of these fitted models only. stats.csv has every pair, each with a sentence."
)


def _sources(results: Results) -> list[Block]:
    names = {spec["name"] for key in ("ratings", "algorithms") for spec in results.specs(key).values()}
    cited = [_NCR] * any(name.startswith("ncr-") for name in names) + [_PS_CF] * ("PersonalizedKNN" in names)
    cited += [_SURPRISE] * bool(results.records) + [_CORRECTED_T]
    cited += [
        f"{about['title']}: {about['citation']}. Licence: {about['licence']}"
        for about in results.datasets.values()
        if "citation" in about
    ]
    return [[f"{text}." for text in dict.fromkeys(cited)]]


def _provenance(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for record in results.records:
        versions = ", ".join(f"{package} {version}" for package, version in record["versions"].items())
        config = yaml.safe_dump(
            record["config"] | {"claims": []}, sort_keys=False, allow_unicode=True, default_flow_style=None, width=90
        )
        blocks += [
            f"Run on the {record['engine']} engine, with {versions}.",
            Listing(config.removesuffix("claims: []\n")),
        ]
    return blocks or [
        "These results came as a table. With no fold sizes, the corrected t-test takes the folds to be k-fold."
    ]


def full_report(
    results: Results, comparisons: list[Comparison], pictures: list[Picture] | None = None
) -> list[Section]:
    """With pictures it is for a page, and has the paper's wide tables; without, it is for a terminal."""
    tables = [
        table
        for metric in results.metrics
        for table in ([long_table(results, metric)] if pictures is None else paper_layout(results, metric))
    ]
    tests = significance_tables(results, comparisons)
    sections = [
        Section("Findings", [found] if (found := findings(results, comparisons)) else []),
        Section("Claims", claims_table(results)),
        Section("Results", [*tables]),
        Section("Samples and personal settings", sample_tables(results)),
        Section("Tuning", tuning_table(results)),
        Section("Who gains", who_gains_tables(results)),
        Section("Tests", [_TESTS, *tests] if tests else []),
        Section("Figures", [*(pictures or [])]),
        Section("Datasets", datasets_table(results)),
        Section("Config and versions", _provenance(results)),
        Section("Citations", _sources(results)),
    ]
    return [section for section in sections if section.blocks]


def _changes_table(results: Results) -> Table:
    ratings = [one for one in results.levels("rating") if one != results.baseline["rating"]]
    cases = list(product(results.levels("protocol"), results.metrics))
    grid = [
        [
            change_entry(
                results.metric(metric),
                mean_change(
                    results,
                    [
                        Cell(dataset, protocol, rating, algorithm)
                        for dataset, algorithm in product(results.levels("dataset"), results.contenders("algorithm"))
                    ],
                    metric,
                ),
            )
            for rating in ratings
        ]
        for protocol, metric in cases
    ]
    caption = f"Change against {results.baseline['rating']}, averaged over algorithms and datasets"
    titles = [results.metric(metric).title for _, metric in cases]
    if len(ratings) > 5 and len(results.levels("protocol")) == 1:
        return Table(
            "changes",
            caption,
            ["Rating", *titles],
            [[rating, *row] for rating, row in zip(ratings, zip(*grid, strict=True), strict=True)],
        )
    rows: list[list[Entry | str]] = [
        [case[0], title, *row] for case, title, row in zip(cases, titles, grid, strict=True)
    ]
    return Table("changes", caption, ["Protocol", "Metric", *ratings], rows)


def _algorithms_table(results: Results) -> Table:
    datasets, pooled = results.levels("dataset"), are_samples(results)
    rows: list[list[Entry | str]] = []
    for dataset, algorithm in product(datasets[:1] if pooled else datasets, results.levels("algorithm")):
        cells = [lead_cell(results, one, algorithm) for one in (datasets if pooled else [dataset])]
        entries = [
            figure(mean_over(results, cells, metric))
            if pooled
            else value_entry(results, cells[0], metric, with_spread=False)
            for metric in results.metrics
        ]
        if any(entry.text != EMPTY for entry in entries):
            rows.append([f"{len(datasets)} samples" if pooled else dataset, row_label(results, algorithm), *entries])
    return Table(
        "means",
        f"Means ({cells[0].protocol})",
        ["Dataset", "Algorithm", *(results.metric(metric).title for metric in results.metrics)],
        rows,
    )


def summary(results: Results, comparisons: list[Comparison]) -> list[Section]:
    """About a screen: the lead figures, then the verdict."""
    tables: list[Block] = []
    if main_factor(results) == "algorithm":
        tables.append(_algorithms_table(results))
    else:
        for metric in (
            lead_metrics(results)[:1]
            if len(results.levels("dataset")) == 1 and len(results.levels("rating")) <= 6
            else ()
        ):
            protocol = lead_cell(results, "", "").protocol
            table = wide_table(results, metric, protocol, with_spread=False)
            rows = [[replace(one, aside="") if isinstance(one, Entry) else one for one in row] for row in table.rows]
            tables.append(
                replace(table, caption=f"Mean {results.metric(metric).title} ({protocol})", rows=rows, notes=[])
            )
        tables.append(_changes_table(results))
    found = findings(results, comparisons)
    for claims in claims_table(results):
        verdicts = Counter(str(row[-1]).partition(" (")[0] for row in claims.rows)  # type: ignore[union-attr]
        found.append(
            f"Of {counted(verdicts.total(), 'claim')}: {listed(f'{n} {name}' for name, n in verdicts.most_common())}."
        )
    return [Section(results.name, tables), Section("Verdict", [found])]
