"""About the study: its datasets, failures and times."""

from collections import Counter, defaultdict
from statistics import fmean, median

from ncrbench.common.wording import counted, listed
from ncrbench.models.algorithm import Role
from ncrbench.report.document import Block, Entry, Row, Table
from ncrbench.report.numbers import EMPTY, number_entry
from ncrbench.results.results import Results
from ncrbench.trials import Cell, Seconds


def _percent(share: float) -> Entry:
    return Entry(f"{100 * share:.2f}%", 100 * share)


def datasets_table(results: Results) -> list[Block]:
    rows, remarks = list[dict[str, Entry | str]](), []
    for name, facts in results.datasets.items():
        profile, sizes = facts.profile, [details.sizes for details in results.fold_details(name)]
        cold = _percent(sum(one.cold for one in sizes) / sum(one.test for one in sizes)) if sizes else Entry(EMPTY)
        of_cold_users = [one.of_cold_users for one in sizes if one.of_cold_users is not None]
        unlisted = _percent(sum(of_cold_users) / sum(one.test for one in sizes)) if of_cold_users else Entry(EMPTY)
        tested = [one.test_users for one in sizes if one.test_users]
        rows.append(
            {
                "Dataset": name,
                "Users": number_entry(profile.users),
                "Items": number_entry(profile.items),
                "Ratings": number_entry(profile.ratings),
                "Density": _percent(profile.density),
                "Scale": Entry(EMPTY if facts.are_interactions else "{:.6g} to {:.6g}".format(*facts.scale)),
                "Mean": number_entry(None if facts.are_interactions else profile.mean),
                "Folds": number_entry(facts.folds),
                "Tested": number_entry(round(fmean(tested)) if tested else None),
                "Cold": cold,
                "Cold user": unlisted,
            }
        )
        notes = list(facts.notes)
        if facts.sample_of:
            notes.insert(0, f"a seeded sample of the {facts.sample_of.profile.users:,} users of {facts.sample_of.name}")
        remarks += [f"{name}: {'; '.join(notes)}."] if notes else []
    note = (
        "Tested: the users with a test rating, in a fold. Cold: the share of test ratings whose user or item has no "
        "training rating. Errors count them all. Cold user: the share whose user has none. Those users get no list, "
        "so list metrics leave their ratings out, while a relevant item that training lacks counts as missed."
    )
    caption, entries = "The data, and the folds made of it", [list(row.values()) for row in rows]
    return [Table("datasets", caption, list(rows[0]), entries, [note], remarks)] if rows else []


def failure_lines(results: Results, in_full: dict[str, str] | None = None) -> list[str]:
    grouped: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell, series in results.cells.items():
        for error in () if results.is_repeat(cell) else series.errors.values():
            grouped[cell.algorithm, error].append(cell)
    lines = []
    for (algorithm, error), cells in grouped.items():
        place = listed(dict.fromkeys(cell.dataset for cell in cells))
        if results.algorithms[algorithm].uses_ratings:
            place += f" with {listed(dict.fromkeys(cell.rating for cell in cells))}"
        cause = (in_full or {}).get(error, error).rstrip(".")
        lines.append(f"{counted(len(cells), 'trial')} of {algorithm} failed on {place}: {cause}.")
    return lines


def model_counts(results: Results) -> list[str]:
    """What had to be set right in a model's answers, such as rated items in an imported list."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    folds = {
        (cell.algorithm, cell.dataset, fold): one
        for cell, series in results.cells.items()
        for fold, one in series.details.items()
        if one.counts
    }
    for (algorithm, *_), details in folds.items():
        totals[algorithm].update(details.counts)
    return [
        f"{algorithm}: {'; '.join(f'{n:,} {what}' for what, n in counts.items())}."
        for algorithm, counts in totals.items()
    ]


def _seconds(value: float) -> Entry:
    return Entry(f"{value:,.{3 if value < 1 else 2 if value < 10 else 1}f}", value) if value else Entry(EMPTY)


def times_table(results: Results) -> list[Block]:
    times: dict[tuple[str, str], list[Seconds]] = defaultdict(list)
    for cell, series in results.cells.items():
        if results.role(cell.algorithm) is Role.CONTENDER and not results.is_repeat(cell):
            times[cell.dataset, cell.algorithm] += [
                details.times for details in series.details.values() if details.times
            ]
    rows: list[Row] = [
        [*place, *(_seconds(median(getattr(one, part) for one in found)) for part in ("fit", "tuning", "ranking"))]
        for place, found in times.items()
        if found
    ]
    note = (
        "The median over folds and rating methods, without compiling. The fit includes estimating the test ratings. "
        "Models that share a fit share its time equally."
    )
    columns = ["Dataset", "Algorithm", "Fit", "Tuning", "Ranking"]
    return [Table("times", "Seconds for one fold", columns, rows, [note])] if rows else []
