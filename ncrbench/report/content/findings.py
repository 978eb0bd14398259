"""The findings in words. Each sentence stands alone, and each verdict comes from held-out data."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from ncrbench.common.wording import counted, listed
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.evidence import MIXED, Evidence, grouped
from ncrbench.report.content.group_tables import group_findings
from ncrbench.report.content.setup import positives
from ncrbench.report.content.study_tables import failure_lines, model_counts
from ncrbench.report.content.sweeps import sweep_findings
from ncrbench.report.content.tuning_tables import choices_of, edge_line, searches
from ncrbench.report.document import Prose
from ncrbench.report.numbers import change, change_text, equality_text
from ncrbench.results.results import Factor
from ncrbench.stats.verdicts import UNEVEN_TUNING
from ncrbench.store.comparisons import Comparison, Verdict

_PREDICATES = {  # what was found, and the word that leads to the baseline
    Verdict.BETTER: ("better", "than"),
    Verdict.WORSE: ("worse", "than"),
    MIXED: ("both better and worse", "than"),
    Verdict.INCONCLUSIVE: ("not significantly different", "from"),
    Verdict.NOT_TESTED: ("not tested", "against"),
}
_MOST_WITH_DETAILS = 3  # a longer list is unreadable with a median and a count after each name


def _some_of(number: int, total: int, noun: str) -> str:
    if number == total:
        return f"both {noun}s" if total == 2 else f"all {total} {noun}s"
    return f"{number or 'none'} of {counted(total, noun)}"


def _amount(evidence: Evidence, rows: list[Comparison], verdict: str) -> str:
    """The change in the rows that have this verdict, such as: median +5.3% in 15 of 16 comparisons."""
    some = [row for row in rows if row.verdict == verdict]
    text = change_text(evidence.results.metric(rows[0].metric), evidence.standing(some).median)
    if len(rows) == 1:
        return text
    if text and len(some) > 1:
        text = f"median {text}"
    if len({row.cells[0].dataset for row in rows if row.cells}) == len(rows):
        return f"{text} on {_some_of(len(some), len(rows), evidence.dataset_noun)}".strip()
    return f"{text} in {_some_of(len(some), len(rows), 'comparison')}".strip()


def _details(evidence: Evidence, rows: list[Comparison], word: str) -> str:
    if word == MIXED:
        return "; ".join(f"{one}: {_amount(evidence, rows, one)}" for one in (Verdict.BETTER, Verdict.WORSE))
    parts = [_amount(evidence, rows, word)]
    if word == Verdict.NOT_TESTED:
        parts.append(rows[0].result.note.partition(";")[0])
    elif word == Verdict.INCONCLUSIVE:
        parts.append(equality_text(evidence.results.metric(rows[0].metric), rows))
    return "; ".join(filter(None, parts))


def _against_baseline(evidence: Evidence, protocol: str, metric: str, factor: Factor) -> str:
    """Such as: A was better than B on RMSE (−2%); C (+1%) and D (+3%) were worse."""
    by_word: dict[str, dict[str, str]] = defaultdict(dict)
    facts = evidence.results.ratings if factor == "rating" else evidence.results.algorithms
    rows_of = evidence.subjects(protocol, metric, factor)
    for subject, rows in rows_of.items():
        if facts[rows[0].a].sweep:
            continue  # a sweep has a sentence of its own
        word = evidence.standing(rows).word
        details = _details(evidence, rows, word)
        by_word[word][subject] = f" ({details})" if details else ""
    clauses: list[str] = []
    for word in filter(by_word.__contains__, _PREDICATES):
        subjects, (predicate, link) = by_word[word], _PREDICATES[word]
        if not clauses:
            baseline = evidence.results.baseline_level(factor, metric)
            predicate += f" {link} {baseline} on {evidence.title(metric, protocol)}"
        if len(shared := set(subjects.values())) == 1:
            clauses.append(f"{listed(subjects)} {'was' if len(subjects) == 1 else 'were'} {predicate}{shared.pop()}")
        elif len(subjects) > _MOST_WITH_DETAILS and all(len(rows_of[subject]) > 1 for subject in subjects):
            extent = ", each in at least one comparison" if word in (Verdict.BETTER, Verdict.WORSE) else ""
            clauses.append(f"{listed(subjects)} were {predicate}{extent}")
        else:
            clauses.append(f"{listed(name + details for name, details in subjects.items())} were {predicate}")
    return "; ".join(clauses)


def _verdicts(evidence: Evidence) -> Iterator[str]:
    results = evidence.results
    for metric in evidence.lead_metrics:
        for protocol in evidence.verdict_protocols(metric):
            if clause := _against_baseline(evidence, protocol, metric, "rating"):
                yield f"{clause}."
    opening = f"With {results.baseline['rating']} ratings, " if results.main_factor == "rating" else ""
    for metric in evidence.lead_metrics:
        for protocol in evidence.verdict_protocols(metric)[-1:]:
            if clause := _against_baseline(evidence, protocol, metric, "algorithm"):
                yield f"{opening}{clause}."


def _tuning(evidence: Evidence) -> Iterator[str]:
    """A sweep shows one model's range, and so need not be tuned to be fair."""
    results = evidence.results
    cells = [cell for cell, _ in searches(results)]
    tuned = list(
        dict.fromkeys(cell.algorithm if results.algorithms[cell.algorithm].is_tuned else cell.rating for cell in cells)
    )
    if not tuned:
        return
    subject = f"{listed(tuned)} {'were' if tuned[1:] else 'was'}"
    rows = (
        row for row in evidence.comparisons if row.metric in evidence.lead_metrics and UNEVEN_TUNING in row.result.note
    )
    if any(not any(map(results.is_swept, row.cells or ())) for row in rows):
        yield f"Only {subject} tuned, which is unfair to the other models."
        return
    if tuned[1:] and tuned == results.contenders("algorithm"):
        subject = "Every model was"
    sizes = [len(choices_of(results, cell)) for cell in cells]
    tried = " to ".join(dict.fromkeys(map(str, (min(sizes), max(sizes)))))
    yield f"{subject} tuned on validation data" + (f", over {tried} settings." if min(sizes) > 1 else ".")


def _references(evidence: Evidence) -> Iterator[str]:
    """Such as: 1 of 4 models beat null-model on RMSE on all 6 samples, and 2 more did on some."""
    results = evidence.results
    for metric in evidence.lead_metrics:
        rows, wins = evidence.family(evidence.lead_protocol(metric), metric, Role.REFERENCE), defaultdict(list)
        for row in rows:
            if row.cells and row.verdict is not Verdict.NOT_TESTED:
                wins[results.model_name(row.cells[0])].append(row.verdict is Verdict.BETTER)
        if not wins or rows[0].b == results.baseline_level("algorithm", metric):
            continue
        n_datasets, n_always = len(results.levels("dataset")), sum(map(all, wins.values()))
        n_sometimes = sum(map(any, wins.values())) - n_always
        subject = f"{_some_of(n_always, len(wins), 'model').capitalize()} significantly beat"
        if len(wins) == 1:
            subject = f"{next(iter(wins))} {'significantly beat' if n_always else 'did not significantly beat'}"
        text = f"{subject} {rows[0].b} on {evidence.title(metric)}"
        if n_datasets > 1:
            text += f" on {'every' if n_always or n_sometimes else 'any'} {evidence.dataset_noun}"
        yield f"{text}; another {n_sometimes} did on some." if n_sometimes and len(wins) > 1 else f"{text}."


def _chance(evidence: Evidence) -> Iterator[str]:
    """The models whose lists are not shown to beat random ones."""
    results = evidence.results
    for metric in evidence.lead_metrics:
        rows = evidence.family(evidence.lead_protocol(metric), metric, Role.CHANCE)
        for verdict, words in ((Verdict.WORSE, "worse than"), (Verdict.INCONCLUSIVE, "not significantly better than")):
            tests = ((row.a, row.cells[0]) for row in rows if row.cells and row.verdict is verdict)
            places = grouped((a, cell.dataset) for a, cell in tests if cell.rating == results.baseline["rating"])
            names = [
                label if datasets == results.levels("dataset") else f"{label} (on {listed(datasets)})"
                for label, datasets in places.items()
            ]
            if names:
                verb, them = ("was", "it") if len(names) == 1 else ("were", "them")
                found = f"{listed(names)} {verb} {words} {rows[0].b} on {evidence.title(metric)}"
                yield f"{found}, so beating {them} says little."


def _reproduction(evidence: Evidence) -> Iterator[str]:
    results = evidence.results
    for name in evidence.lead_metrics[:1]:
        metric = results.metric(name)
        for protocol in (one for one in evidence.protocols_with(name) if PROTOCOLS[one].fits_on_all):
            for subject, rows in list(evidence.subjects(protocol, name, "rating").items())[:1]:
                if (ours := evidence.standing(rows).median) is None:
                    continue
                nulls = [
                    change(metric, *(results.mean(cell._replace(algorithm=null), name) for cell in row.cells or ()))
                    for null in results.with_role(Role.REFERENCE, name)
                    for row in rows
                ]
                text = f"Under the {protocol} protocol, {subject} changed {metric.title} by a median of "
                text += change_text(metric, ours)
                if known := [one for one in nulls if one is not None]:
                    text += f" ({change_text(metric, median(known))} for a model that ignores taste)"
                yield f"{text}. That shows no gain: each rating method is scored on its own values, not on the ratings."


def _remarks(evidence: Evidence) -> Iterator[str]:
    """On models that were left out, and on what a split lets models see of the future."""
    results = evidence.results
    yield from (remark for record in results.records for remark in record.remarks)
    of_splits = [(" ".join(facts.split_remarks), results.origin(name)) for name, facts in results.datasets.items()]
    for remark, origins in grouped(of_splits).items():
        if remark:
            yield remark if set(origins) == {origin for _, origin in of_splits} else f"{listed(origins)}: {remark}"


def _undefined(evidence: Evidence) -> Iterator[str]:
    results = evidence.results
    if not any(PROTOCOLS[name].gives_verdicts for name in results.levels("protocol")):
        yield "There is no verdict, as no model was tested on held-out ratings. Add held-out to `protocols`."
    for metric in evidence.lead_metrics:
        if not any(results.mean(cell, metric) is not None for cell in results.cells):
            reasons = [series.reasons[metric] for series in results.cells.values() if metric in series.reasons]
            yield from (f"{results.metric(metric).title} has no value: {reason}." for reason in reasons[:1])


def findings(evidence: Evidence, in_full: dict[str, str] | None = None) -> list[str]:
    """`in_full` maps a failure's shareable message to its whole one, which may name users."""
    results = evidence.results
    parts = _undefined, _verdicts, _references, _chance, _reproduction, group_findings, sweep_findings, _tuning
    found = [sentence for part in parts for sentence in part(evidence)]
    remarks = [*_remarks(evidence), *map(Prose, positives(results)), *model_counts(results), *edge_line(results)]
    return failure_lines(results, in_full) + found + remarks
