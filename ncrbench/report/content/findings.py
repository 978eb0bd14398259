"""The findings in words. Verdicts come from held-out ratings alone."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from ncrbench.common.wording import counted, listed
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.evidence import MIXED, Evidence, Standing
from ncrbench.report.content.study_tables import failure_lines, model_counts
from ncrbench.report.content.tuning_tables import edge_line
from ncrbench.report.numbers import bound_text, change, change_text
from ncrbench.results.results import Factor
from ncrbench.store.comparisons import Comparison, Verdict

_WORDS = (Verdict.BETTER, Verdict.WORSE, MIXED, Verdict.INCONCLUSIVE, Verdict.NOT_TESTED)


def _details(evidence: Evidence, rows: list[Comparison], standing: Standing) -> str:
    """Such as: in 15 of 16 comparisons; median +5.3%."""
    amount, counts, word = (
        change_text(evidence.results.metric(rows[0].metric), standing.median),
        standing.counts,
        standing.word,
    )
    parts = [f"median {amount}" if amount and len(rows) > 1 else amount]
    if word == MIXED:
        parts.insert(
            0, f"better in {counts[Verdict.BETTER]} and worse in {counts[Verdict.WORSE]} of {len(rows)} comparisons"
        )
    elif word is Verdict.NOT_TESTED:
        parts.append(rows[0].result.note.partition(";")[0])
    elif len(rows) > 1 and (word is not Verdict.INCONCLUSIVE or counts[Verdict.NOT_TESTED]):
        parts.insert(0, f"in {counts[Verdict(word)]} of {len(rows)} comparisons")
    if word is Verdict.INCONCLUSIVE and standing.equal_within is not None:
        parts.append(f"equal within {bound_text(standing.equal_within)}")
    return "; ".join(filter(None, parts))


def _against_baseline(evidence: Evidence, protocol: str, metric: str, factor: Factor) -> str:
    """Such as: A was better than B on RMSE (−2%), and C (+1%) and D (+3%) were worse."""
    by_word: dict[str, dict[str, str]] = defaultdict(dict)
    for subject, rows in evidence.subjects(protocol, metric, factor).items():
        standing = evidence.standing(rows)
        by_word[standing.word][subject] = _details(evidence, rows, standing)
    clauses: list[str] = []
    for word in filter(by_word.__contains__, _WORDS):
        subjects, predicate = by_word[word], str(word)
        if not clauses:
            link = "than" if word in (Verdict.BETTER, Verdict.WORSE) else "against"
            predicate += (
                f" {link} {evidence.results.baseline_level(factor, metric)} on {evidence.title(metric, protocol)}"
            )
        if len(set(subjects.values())) == 1:
            details = next(iter(subjects.values()))
            clause = f"{listed(subjects)} {'was' if len(subjects) == 1 else 'were'} {predicate}"
            clauses.append(f"{clause} ({details})" if details else clause)
        else:
            clauses.append(f"{listed(f'{name} ({details})' for name, details in subjects.items())} were {predicate}")
    return "; ".join(clauses)


def _verdict_protocols(evidence: Evidence, metric: str) -> list[str]:
    return [name for name in evidence.protocols_with(metric) if PROTOCOLS[name].gives_verdicts]


def _verdict_sentences(evidence: Evidence) -> Iterator[str]:
    results, opening = evidence.results, "On held-out ratings, "
    if results.datasets and all(facts.are_interactions for facts in results.datasets.values()):
        opening = "On held-out interactions, "
    for metric in evidence.lead_metrics:
        clauses = [
            _against_baseline(evidence, protocol, metric, "rating") for protocol in _verdict_protocols(evidence, metric)
        ]
        if clauses := list(filter(None, clauses)):
            yield opening + ". Without calibration, ".join(clauses) + "."
            opening = ""
    if results.main_factor == "rating":
        opening = f"With {results.baseline['rating']} ratings, "
    for metric in evidence.lead_metrics:
        for protocol in _verdict_protocols(evidence, metric)[-1:]:
            if clause := _against_baseline(evidence, protocol, metric, "algorithm"):
                yield f"{opening}{clause}."
                opening = "With those, " if results.main_factor == "rating" else ""


def _uneven_tuning(evidence: Evidence) -> Iterator[str]:
    results = evidence.results
    rows = [
        row for metric in evidence.lead_metrics for row in evidence.comparisons if row.metric == metric and row.cells
    ]
    uneven = [cell for row in rows if evidence.standing([row]).is_unevenly_tuned for cell in row.cells or ()]
    tuned = [
        cell.algorithm if results.algorithms[cell.algorithm].is_tuned else cell.rating
        for cell in uneven
        if results.is_tuned(cell)
    ]
    if tuned:
        verb = "was" if len(set(tuned)) == 1 else "were"
        yield f"Only {listed(dict.fromkeys(tuned))} {verb} tuned, so a comparison with an untuned model is uneven."


def _references(evidence: Evidence) -> Iterator[str]:
    results, clauses = evidence.results, []
    for metric in evidence.lead_metrics:
        protocol = evidence.lead_protocol(metric)
        rows = [
            row for row in evidence.family(protocol, metric, Role.REFERENCE) if row.verdict is not Verdict.NOT_TESTED
        ]
        if not rows or rows[0].b == results.baseline_level("algorithm", metric):
            continue
        n_better, against = (
            sum(row.verdict is Verdict.BETTER for row in rows),
            f"{rows[0].b} on {evidence.title(metric)}",
        )
        if len(rows) == 1:
            clauses.append(f"{rows[0].a} {'beat' if n_better else 'was not shown to beat'} {against}")
        elif n_better == len(rows):
            clauses.append(f"every model beat {against}")
        else:
            clauses.append(f"{n_better or 'none'} of {counted(len(rows), 'model')} beat {against}")
    if clauses:
        text = "; ".join(clauses) + "."
        yield text.replace("every", "Every", text.startswith("every")).replace("none", "None", text.startswith("none"))


def _below_chance(evidence: Evidence) -> Iterator[str]:
    results = evidence.results
    for metric in evidence.lead_metrics:
        rows = [
            row
            for row in evidence.family(evidence.lead_protocol(metric), metric, Role.CHANCE)
            if row.verdict is Verdict.WORSE
        ]
        places = defaultdict(list)
        for row in rows:
            places[row.a].append(row.cells[0].dataset if row.cells else "")
        names = [
            label if datasets == results.levels("dataset") else f"{label} ({', '.join(datasets)})"
            for label, datasets in places.items()
        ]
        if names:
            subject = f"The baseline {names[0]} was" if len(names) == 1 else f"The baselines {listed(names)} were"
            yield f"{subject} worse than {rows[0].b} on {evidence.title(metric)}, so a gain there says nothing."


def _reproduction(evidence: Evidence) -> Iterator[str]:
    results = evidence.results
    for name in evidence.lead_metrics[:1]:
        metric, protocols = (
            results.metric(name),
            [one for one in evidence.protocols_with(name) if PROTOCOLS[one].fits_on_all],
        )
        for protocol in protocols:
            for subject, rows in list(evidence.subjects(protocol, name, "rating").items())[:1]:
                if (ours := evidence.standing(rows).median) is None:
                    continue
                nulls = [
                    change(metric, *(results.mean(cell._replace(algorithm=null), name) for cell in row.cells or ()))
                    for null in results.with_role(Role.REFERENCE, name)
                    for row in rows
                ]
                text = f"Under the {protocol} protocol, {subject} changed {metric.title} by a median "
                text += change_text(metric, ours)
                if known := [one for one in nulls if one is not None]:
                    text += f", and that of a model that knows nothing of taste by {change_text(metric, median(known))}"
                yield f"{text}. There each method has its own target, so this is no evidence."


def _positives(evidence: Evidence) -> Iterator[str]:
    results, rankers = evidence.results, defaultdict(list)
    are_interactions = all(facts.are_interactions for facts in results.datasets.values())
    for label in results.contenders("algorithm"):
        if positives := results.algorithms[label].positives:
            rankers["every interaction" if are_interactions else positives].append(label)
    if rankers:
        yield (
            "Positives: "
            + "; ".join(f"{positives} for {listed(labels)}" for positives, labels in rankers.items())
            + "."
        )


def _undefined(evidence: Evidence) -> Iterator[str]:
    results = evidence.results
    if not any(PROTOCOLS[name].gives_verdicts for name in results.levels("protocol")):
        yield "There is no verdict, as that takes held-out ratings. Add held-out to `protocols`."
    for metric in evidence.lead_metrics:
        if not any(results.mean(cell, metric) is not None for cell in results.cells):
            reasons = [series.reasons[metric] for series in results.cells.values() if metric in series.reasons]
            yield from (f"{results.metric(metric).title} has no value: {reason}." for reason in reasons[:1])


def findings(evidence: Evidence, in_full: dict[str, str] | None = None) -> list[str]:
    """`in_full` has the failures' whole messages, which may name users, by their shareable parts."""
    parts = _undefined, _verdict_sentences, _references, _below_chance, _reproduction, _uneven_tuning, _positives
    found = [sentence for part in parts for sentence in part(evidence)]
    return (
        failure_lines(evidence.results, in_full) + found + model_counts(evidence.results) + edge_line(evidence.results)
    )
