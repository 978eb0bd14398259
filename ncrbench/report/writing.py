"""Write a report's files into a folder."""

from pathlib import Path

from ncrbench.common.csv_text import to_csv
from ncrbench.report.content.assembling import full_report
from ncrbench.report.content.evidence import Evidence
from ncrbench.report.content.tuning_tables import candidate_rows
from ncrbench.report.document import Picture, Prose, Section, Table
from ncrbench.report.formats import spreadsheets
from ncrbench.report.formats.markdown import to_markdown
from ncrbench.results.results import Results
from ncrbench.results.tables import GROUP_COLUMNS, SEED_COLUMNS, results_csv
from ncrbench.store.outputs import Outputs

_FOR_EXCEL = "utf-8-sig"  # without the mark, Excel misreads accents


def _add_paper_files(outputs: Outputs, results: Results, sections: list[Section]) -> None:
    from ncrbench.report.formats.latex import to_bibtex, to_latex, to_paragraph
    from ncrbench.report.formats.page import to_html

    labels = {
        label: facts.latex
        for some in (results.ratings, results.algorithms)
        for label, facts in some.items()
        if facts.latex
    }
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Picture):
            outputs.add(f"figures/{block.name}.png", block.png)
            outputs.add(f"figures/{block.name}.pdf", block.pdf)
        elif isinstance(block, Prose):
            outputs.add("tables/setup.tex", to_paragraph(block, labels))
            outputs.add("tables/references.bib", to_bibtex(block))
        elif isinstance(block, Table):
            outputs.add(f"tables/{block.name}.tex", to_latex(block, labels))
            outputs.add(f"tables/{block.name}.csv", spreadsheets.table_csv(block), _FOR_EXCEL)
    outputs.add("report.html", to_html(results.name, sections))


def write_files(
    folder: Path,
    evidence: Evidence,
    user_ids: dict[str, list[str]],
    record: str | None = None,
    for_paper: bool = False,
    per_user: bool = False,
) -> list[Section]:
    """Write the CSV files and `report.md`; `for_paper` adds the page, tables and figures. Outdated files go."""
    results, outputs, pictures = evidence.results, Outputs(folder), []
    if for_paper:
        from ncrbench.report.figures.pictures import draw_figures

        pictures = draw_figures(evidence)
    sections = full_report(evidence, pictures)
    if record:
        outputs.add("run.json", record)
    outputs.add("results.csv", results_csv(results))
    outputs.add("stats.csv", to_csv(spreadsheets.STATS_COLUMNS, spreadsheets.stats_rows(evidence)))
    outputs.add("report.md", to_markdown(results.name, sections))
    if groups := list(results.group_rows()):
        outputs.add("groups.csv", to_csv(GROUP_COLUMNS, groups, True))
    if any(series.by_seed for series in results.cells.values()):
        outputs.add("seeds.csv", to_csv(SEED_COLUMNS, results.seed_rows()))
    header, candidates = candidate_rows(results)
    if candidates:
        outputs.add("tuning.csv", to_csv(header, candidates, True), _FOR_EXCEL)
    if settings := list(spreadsheets.settings_by_user(results, user_ids)):
        pieces = spreadsheets.by_user_csv(spreadsheets.SETTINGS_COLUMNS, settings, user_ids)
        outputs.add("settings.csv", pieces, _FOR_EXCEL)
    if per_user:
        values = spreadsheets.metrics_by_user(results, user_ids)
        outputs.add(
            "per_user.csv", spreadsheets.by_user_csv(spreadsheets.PER_USER_COLUMNS, values, user_ids), _FOR_EXCEL
        )
    if for_paper:
        _add_paper_files(outputs, results, sections)
    # A report on a run's own folder changes no result, so it outdates nothing.
    is_same_run = record is None and (folder / "run.json").exists()
    outputs.write(remove_others=not is_same_run and not outputs.are_as_before("results.csv", "report.md"))
    return sections
