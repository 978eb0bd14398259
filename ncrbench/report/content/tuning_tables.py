"""What tuning tried, and what it chose."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from statistics import fmean
from typing import Any

from ncrbench.common.wording import listed
from ncrbench.config.tuning import Choice, joint_choice
from ncrbench.report.document import Block, Entry, Row, Table
from ncrbench.report.numbers import number_entry, number_text
from ncrbench.results.results import Results
from ncrbench.trials import Cell, Search


def searches(results: Results) -> Iterator[tuple[Cell, dict[int, Search]]]:
    """Each tuned model's searches, by fold."""
    for cell, series in results.cells.items():
        found = {fold: details.search for fold, details in series.details.items() if details.search}
        if found and not results.is_repeat(cell):
            yield cell, found


def choices_of(results: Results, cell: Cell) -> list[Choice]:
    """The parameters that tuning tried, in the order of a search's values."""
    algorithm = results.algorithms[cell.algorithm]
    of_rating = results.ratings[cell.rating].choices if algorithm.uses_ratings else []
    return [joint_choice(*pair) for pair in product(of_rating or [{}], algorithm.choices or [{}])]


def candidate_rows(results: Results) -> tuple[list[str], list[list[Any]]]:
    """The header and the rows of `tuning.csv`."""
    found = []
    for cell, by_fold in searches(results):
        choices = choices_of(results, cell)
        for fold, search in by_fold.items():
            tried = zip(choices, search.values, strict=True) if search.values else [(search.chosen, search.value)]
            has_winner = False
            for number, (choice, value) in enumerate(tried):
                is_winner = not has_winner and value == search.value
                has_winner |= is_winner
                found.append(([*cell, fold, number, search.metric, value, is_winner], choice))
    keys = list(dict.fromkeys(key for _, choice in found for key in choice))
    header = [*Cell._fields, "fold", "candidate", "metric", "value", "chosen", *(f"param_{key}" for key in keys)]
    return header, [[*row, *map(choice.get, keys)] for row, choice in found]


def edge_line(results: Results) -> list[str]:
    """A warning about values at the edge of a grid, where most of an algorithm's searches chose them."""
    edges, n_searches, found = Counter[tuple[str, str, str]](), Counter[str](), defaultdict(list)
    for cell, by_fold in searches(results):
        for search in by_fold.values() if cell.algorithm in results.contenders("algorithm") else ():
            n_searches[cell.algorithm] += 1
            edges.update((cell.algorithm, key, str(search.chosen[key])) for key in search.at_edge)
    for (algorithm, key, value), count in edges.items():
        if 2 * count > n_searches[algorithm]:
            found[algorithm].append(f"{key} = {value}")
    places = [f"{algorithm} ({', '.join(values)})" for algorithm, values in found.items()]
    return [f"Tuning chose the edge of a grid, so a wider one may do better: {listed(places)}."] if places else []


def tuning_table(results: Results) -> list[Block]:
    varied = [name for name in Cell._fields if name == "algorithm" or len(results.levels(name)) > 1]
    rows: list[Row] = []
    for cell, by_fold in searches(results):
        found = list(by_fold.values())
        texts = Counter(", ".join(f"{key} = {value}" for key, value in search.chosen.items()) for search in found)
        (chosen, count), mean = texts.most_common(1)[0], fmean(search.value for search in found)
        labels = [getattr(cell, name) for name in varied]
        score = Entry(f"{results.metric(found[0].metric).title} {number_text(mean)}", mean)
        failed = number_entry(sum(search.n_failed for search in found))
        rows.append([*labels, Entry(f"{count} of {len(found)}", count), chosen, score, failed])
    columns = [*map(str.capitalize, varied), "Folds", "Choice", "Validation score", "Failed fits"]
    caption = "Tuning's most frequent choice, and how many folds made it. Tuning sees only a fold's training data"
    remark = "tuning.csv has every candidate of every fold."
    return [Table("tuning", caption, columns, rows, remarks=[remark])] if rows else []
