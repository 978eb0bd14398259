"""Write a report's files into a folder."""

from pathlib import Path

from ncrbench.common.atomic import replacing
from ncrbench.report import spreadsheets
from ncrbench.report.assembling import full_report
from ncrbench.report.document import Section, Table
from ncrbench.report.plain_text import to_markdown
from ncrbench.stats.comparisons import Comparison
from ncrbench.stats.results import Results
from ncrbench.store import RunFolder

_FOR_EXCEL = "utf-8-sig"  # without the mark, Excel misreads accents


class _Output:
    def __init__(self, folder: Path) -> None:
        self.folder, self.written = folder, list[Path]()

    def write(self, name: str, content: str | bytes, encoding: str = "utf-8") -> None:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        while path in self.written:  # two labels can make the same file name
            path = path.with_stem(path.stem + "_")
        with replacing(path) as partial:
            partial.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        self.written.append(path)


def _write_paper_files(output: _Output, results: Results, comparisons: list[Comparison]) -> None:
    from ncrbench.report.figures import draw_figures
    from ncrbench.report.latex import to_latex
    from ncrbench.report.page import to_html

    pictures = draw_figures(results, comparisons)
    sections = full_report(results, comparisons, pictures)
    for picture in pictures:
        output.write(f"figures/{picture.name}.png", picture.png)
        output.write(f"figures/{picture.name}.pdf", picture.pdf)
    for table in (block for section in sections for block in section.blocks if isinstance(block, Table)):
        output.write(f"tables/{table.name}.tex", to_latex(table))
        output.write(f"tables/{table.name}.csv", spreadsheets.table_csv(table), _FOR_EXCEL)
    output.write("report.html", to_html(results.name, sections))


def write_files(
    folder: RunFolder,
    results: Results,
    comparisons: list[Comparison],
    user_ids: dict[str, list[str]],
    for_paper: bool,
    per_user: bool = False,
) -> list[Section]:
    """Returns the report as `report.md` has it. Files of an earlier report that are now outdated are removed."""
    path, output = folder.path, _Output(folder.path)
    table = spreadsheets.results_csv(results)
    unchanged = (path / "results.csv").is_file() and (path / "results.csv").read_bytes() == table.encode()
    sections = full_report(results, comparisons)
    markdown = to_markdown(results.name, sections)
    unchanged = unchanged and (path / "report.md").is_file() and (path / "report.md").read_bytes() == markdown.encode()
    output.write("results.csv", table)
    output.write(
        "stats.csv", spreadsheets.to_csv(spreadsheets.STATS_COLUMNS, spreadsheets.stats_rows(results, comparisons))
    )
    output.write("report.md", markdown)
    if settings := list(spreadsheets.settings_rows(results, user_ids)):
        output.write("settings.csv", spreadsheets.to_csv(spreadsheets.SETTINGS_COLUMNS, settings, True), _FOR_EXCEL)
    if per_user:
        rows = spreadsheets.per_user_rows(results, user_ids)
        output.write("per_user.csv", spreadsheets.to_csv(spreadsheets.PER_USER_COLUMNS, rows, True), _FOR_EXCEL)
    if for_paper:
        _write_paper_files(output, results, comparisons)
    folder.note_report_files(output.written, remove_others=not unchanged)
    return sections
