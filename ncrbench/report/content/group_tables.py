"""For whom a method helps: its values and verdicts within groups of users and of items."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from statistics import fmean

from ncrbench.common.wording import counted, listed
from ncrbench.metrics.groups import COLD, GROUPED
from ncrbench.metrics.metric import LIST
from ncrbench.models.algorithm import Role
from ncrbench.report.content.evidence import MIXED, Evidence, mark_of
from ncrbench.report.content.metric_tables import column_decimals
from ncrbench.report.document import Block, Entry, Prose, Row, Table, named, slug
from ncrbench.report.numbers import EMPTY, change_text, number_entry, number_text
from ncrbench.results.results import Results
from ncrbench.stats.significance import FEWEST_USERS
from ncrbench.store.comparisons import Verdict
from ncrbench.trials import Cell

_COUNTS = "A group that is named by numbers holds the {by} with that many training ratings."
_HEAD = "The head is the fifth of the training items with the most ratings, and the tail is the rest."
_OF_LISTS = "The lists stay as they are, and only the group's items count as relevant."


def _n_users(results: Results, cell: Cell, metric: str, by: str, group: str) -> Entry:
    at, folds = results.datasets[cell.dataset].groups[by].index(group), results.cells[cell].groups[by, metric].values()
    sizes = [one.sizes[at] for one in folds if one.sizes]
    return number_entry(round(fmean(sizes)) if sizes else None)


def _notes(results: Results, metric: str, by: str, names: set[str], rows: list[Row]) -> list[str]:
    notes = [_COUNTS.format(by=by)] if any(name[:1].isdigit() and name.endswith("+") for name in names) else []
    if by == "items" and names <= {"head", "tail"}:
        notes.append(_HEAD)
    if by == "items" and results.metric(metric).kind == LIST:
        notes.append(_OF_LISTS)
    if COLD in names:
        notes.append(f"Cold {by} have no training rating.")
    if any(Entry(EMPTY) in row for row in rows):
        notes.append(f"{EMPTY}: there is no value.")
    return [" ".join([*notes, f"A group of under {FEWEST_USERS} users is not tested."])]


def _table(evidence: Evidence, metric: str, by: str) -> Iterator[Table]:
    results, protocol = evidence.results, evidence.lead_protocol(metric)
    tests = {(row.cells[0], row.group): row for row in evidence.family(protocol, metric, by) if row.cells}
    columns: dict[tuple[str, str], dict[str, Entry]] = {}
    for dataset, facts in results.datasets.items():
        cells = results.models(dataset, protocol, metric)
        references = results.with_role(Role.REFERENCE, metric)
        cells += [Cell(dataset, protocol, results.baseline["rating"], label) for label in references]
        decimals, sizes = column_decimals(results, dataset, protocol, metric), {}
        for group, cell in product(facts.groups.get(by, ()), filter(results.cells.__contains__, cells)):
            if (mean := results.group_mean(cell, metric, by, group)) is not None:
                name = cell.algorithm if cell.algorithm in references else results.model_name(cell)
                entry = Entry(number_text(mean, decimals=decimals), mean, mark=mark_of(tests.get((cell, group))))
                columns.setdefault((dataset, group), {})[name] = entry
                sizes[group] = _n_users(results, cell, metric, by, group)
        for group, size in sizes.items():
            columns[dataset, group][""] = size
    if not columns:
        return
    names = sorted(dict.fromkeys(name for column in columns.values() for name in column), key=bool)
    rows: list[Row] = [
        [name or "Users in a fold", *(column.get(name, Entry(EMPTY)) for column in columns.values())] for name in names
    ]
    caption = f"{evidence.title(metric)} in each group of {by}"
    if tests:
        baseline = named(results.baseline_level("algorithm", metric))
        if results.main_factor == "rating":
            baseline = f"the same algorithm with {named(results.baseline['rating'])} ratings, or else than {baseline}"
        caption += f". * significantly better, † significantly worse than {baseline} (Holm's p < 0.05 over this table)"
    yield Table(
        slug(f"{metric}-by-{by}"),
        Prose(caption),
        ["Method", *(group for _, group in columns)],
        rows,
        _notes(results, metric, by, {group for _, group in columns}, rows),
        ["groups.csv has every metric in every fold."],
        groups=["", *(dataset for dataset, _ in columns)],
        rules_before=frozenset({1}),
    )


def group_tables(evidence: Evidence) -> list[Block]:
    return [table for metric, by in product(evidence.lead_metrics, GROUPED) for table in _table(evidence, metric, by)]


def group_findings(evidence: Evidence) -> Iterator[str]:
    """The first model that is significantly better than its baseline in one group, and worse in another."""
    by_model = defaultdict(list)
    for name, by in product(evidence.lead_metrics[:1], GROUPED):
        for row in evidence.family(evidence.lead_protocol(name), name, by):
            by_model[by, row.cells].append(row)
    mixed = [rows for rows in by_model.values() if evidence.standing(rows).word == MIXED]
    for rows in mixed[:1]:
        first, metric = rows[0], evidence.results.metric(rows[0].metric)
        better, worse = (
            listed(
                f"{row.group} ({change_text(metric, evidence.change_of(row))})" for row in rows if row.verdict is one
            )
            for one in (Verdict.BETTER, Verdict.WORSE)
        )
        place = f" of {first.cells[0].dataset}" if first.cells and len(evidence.results.levels("dataset")) > 1 else ""
        text = (
            f"By group of {first.factor}{place}, {first.a} was better than {first.b} in {better} and worse in {worse}."
        )
        yield text + (f" The report has {counted(len(mixed) - 1, 'more such case')}." if mixed[1:] else "")
