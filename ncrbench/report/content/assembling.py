"""Put the parts in order: the first screen, and the full report."""

import yaml

from ncrbench.common.wording import listed
from ncrbench.metrics.metric import ERROR
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.claims import claims_count, claims_table
from ncrbench.report.content.evidence import Evidence
from ncrbench.report.content.findings import findings
from ncrbench.report.content.main_table import main_table
from ncrbench.report.content.metric_tables import metric_table
from ncrbench.report.content.overview import best_table, changes_table, design_line
from ncrbench.report.content.sample_tables import sample_tables
from ncrbench.report.content.significance_tables import significance_tables
from ncrbench.report.content.study_tables import datasets_table, times_table, who_gains_tables
from ncrbench.report.content.tuning_tables import tuning_table
from ncrbench.report.document import Block, Listing, Picture, Section
from ncrbench.results.results import Results

_SURPRISE = "N. Hug, Surprise: A Python library for recommender systems, JOSS 5(52), 2020, doi:10.21105/joss.02174"
_CORRECTED_T = "C. Nadeau and Y. Bengio, Inference for the Generalization Error, Machine Learning 52, 2003"


def _sources(results: Results) -> list[Block]:
    cited = [facts.citation for facts in results.ratings.values() if facts.citation]
    cited += [facts.citation for facts in results.algorithms.values() if facts.citation]
    cited += [_SURPRISE, _CORRECTED_T] if results.records else [_CORRECTED_T]
    credits = (facts.credit for facts in results.datasets.values() if facts.credit)
    cited += [f"{credit.title}: {credit.citation}. Licence: {credit.licence}" for credit in credits]
    return [[f"{text}." for text in dict.fromkeys(cited)]]


def _provenance(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for record in results.records:
        versions = ", ".join(f"{package} {version}" for package, version in record.versions.items())
        stock = [label for label, facts in record.algorithms.items() if facts.on_surprise]
        engine = (
            f"Surprise's own classes computed {listed(stock)}."
            if stock
            else "ncrbench's own code computed every model."
        )
        config = record.config.model_dump(mode="json", exclude={"claims"})
        listing = yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None, width=70)
        blocks += [f"{engine} Versions: {versions}.", Listing(listing)]
    return blocks or ["These results were read from a table, so their config is not known."]


def _who_gains(evidence: Evidence) -> list[Block]:
    results = evidence.results
    for metric in (name for name in evidence.lead_metrics if results.metric(name).kind == ERROR):
        if PROTOCOLS[protocol := evidence.lead_protocol(metric)].gives_verdicts:
            return who_gains_tables(results, metric, protocol)
    return []


def first_screen(evidence: Evidence, in_full: dict[str, str] | None = None) -> Section:
    """What the terminal shows after a run. `in_full` is as for `findings`."""
    sentences = findings(evidence, in_full) + claims_count(claims_table(evidence.results))
    blocks = [
        *design_line(evidence.results),
        *best_table(evidence),
        *([sentences] if sentences else []),
        *changes_table(evidence),
    ]
    return Section("Findings", blocks)


def full_report(evidence: Evidence, pictures: list[Picture]) -> list[Section]:
    results, first = evidence.results, first_screen(evidence)
    by_metric = (
        metric_table(results, metric, protocol) for metric in results.metrics for protocol in results.levels("protocol")
    )
    blocks, leading = list(first.blocks), [picture for picture in pictures if picture.leads]
    at = next((at for at, block in enumerate(blocks, 1) if isinstance(block, list)), len(blocks))
    sections = [
        Section(first.title, [*blocks[:at], *leading, *blocks[at:]]),
        Section("Main table", main_table(evidence)),
        Section("Claims", [*claims_table(results)], is_detail=True),
        Section("Each metric", [table for table in by_metric if table], is_detail=True),
        Section("Tests", significance_tables(evidence), is_detail=True),
        Section("Samples and personal settings", sample_tables(evidence), is_detail=True),
        Section("Tuning", tuning_table(results), is_detail=True),
        Section("Who gains", _who_gains(evidence), is_detail=True),
        Section("More figures", [picture for picture in pictures if not picture.leads], is_detail=True),
        Section("Datasets and times", datasets_table(results) + times_table(results), is_detail=True),
        Section("Config and versions", _provenance(results), is_detail=True),
        Section("Citations", _sources(results), is_detail=True),
    ]
    return [section for section in sections if section.blocks]
