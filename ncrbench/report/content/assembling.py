"""Put the parts in order: the first screen, and the full report."""

from typing import Any

import yaml

from ncrbench.report.content.claims import claims_count, claims_table
from ncrbench.report.content.evidence import Evidence
from ncrbench.report.content.findings import findings
from ncrbench.report.content.group_tables import group_tables
from ncrbench.report.content.main_table import main_table
from ncrbench.report.content.metric_tables import metric_table
from ncrbench.report.content.overview import best_table, changes_table, design_line
from ncrbench.report.content.sample_tables import sample_tables
from ncrbench.report.content.setup import setup_paragraph
from ncrbench.report.content.significance_tables import significance_tables
from ncrbench.report.content.study_tables import datasets_table, times_table
from ncrbench.report.content.tuning_tables import tuning_table
from ncrbench.report.document import Block, Listing, Picture, Prose, Section
from ncrbench.results.results import Results


def _sources(results: Results, setup: Prose) -> list[Block]:
    credits = (facts.credit for facts in results.datasets.values() if facts.credit)
    lines = [*setup.works, *dict.fromkeys(f"The licence of {one.title}: {one.licence}" for one in credits)]
    return [[f"{line}." for line in lines]] if lines else []


def _configs(results: Results) -> list[Block]:
    configs = (record.config.model_dump(mode="json", exclude={"claims"}) for record in results.records)
    style: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "default_flow_style": None, "width": 70}
    return [Listing(yaml.safe_dump(config, **style)) for config in configs]


def first_screen(evidence: Evidence, in_full: dict[str, str] | None = None) -> Section:
    """What the terminal shows after a run. `in_full` is as for `findings`."""
    sentences = findings(evidence, in_full) + claims_count(claims_table(evidence.results))
    blocks = design_line(evidence.results) + best_table(evidence) + [sentences] + changes_table(evidence)
    return Section("Findings", list(filter(None, blocks)))


def full_report(evidence: Evidence, pictures: list[Picture]) -> list[Section]:
    results, first, setup = evidence.results, first_screen(evidence), setup_paragraph(evidence)
    by_metric = (
        metric_table(results, metric, protocol) for metric in results.metrics for protocol in results.levels("protocol")
    )
    blocks, leading = list(first.blocks), [picture for picture in pictures if picture.leads]
    at = next((at for at, block in enumerate(blocks, 1) if isinstance(block, list)), len(blocks))
    sections = [
        Section(first.title, [*blocks[:at], *leading, *blocks[at:]]),
        Section("Main table", main_table(evidence)),
        Section("Set-up", [setup] if setup else [], is_detail=True),
        Section("Claims", [*claims_table(results)], is_detail=True),
        Section("Each metric", [*main_table(evidence, with_spread=True), *filter(None, by_metric)], is_detail=True),
        Section("Tests", significance_tables(evidence), is_detail=True),
        Section("Groups", group_tables(evidence), is_detail=True),
        Section("Samples and personal settings", sample_tables(evidence), is_detail=True),
        Section("Tuning", tuning_table(results), is_detail=True),
        Section("More figures", [picture for picture in pictures if not picture.leads], is_detail=True),
        Section("Datasets and times", datasets_table(results) + times_table(results), is_detail=True),
        Section("Config", _configs(results), is_detail=True),
        Section("Citations", _sources(results, setup), is_detail=True),
    ]
    return [section for section in sections if section.blocks]
