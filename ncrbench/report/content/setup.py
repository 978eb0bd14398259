"""The paragraph on the experimental set-up that a paper needs. Each function in `_PARTS` yields its sentences."""

from collections.abc import Iterator
from itertools import zip_longest

from ncrbench.common.wording import counted, listed
from ncrbench.config.tuning import DEFAULT_VALIDATION
from ncrbench.metrics.metric import ERROR, LIST, OWN_ITEMS
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.evidence import Evidence, entries, grouped
from ncrbench.report.content.metric_tables import CALIBRATED, OWN_TARGETS, relevance
from ncrbench.report.content.sentences import TEST_NAMES
from ncrbench.report.content.tuning_tables import choices_of, searches
from ncrbench.report.document import Prose, cited, named
from ncrbench.results.results import Results
from ncrbench.splitters.catalogue import split_from
from ncrbench.stats.rank_tests import ACROSS, WILCOXON
from ncrbench.stats.verdicts import OVER_FOLDS, OVER_USERS
from ncrbench.store.record import AlgorithmFacts, RatingFacts
from ncrbench.trials import Cell

_SURPRISE = (
    "N. Hug, Surprise: A Python library for recommender systems, Journal of Open Source Software 5(52), 2020, "
    "doi:10.21105/joss.02174"
)
_HOLM = (
    "S. Holm, A Simple Sequentially Rejective Multiple Test Procedure, Scandinavian Journal of Statistics 6(2), 1979"
)
_RANK_TESTS = (
    "J. Demšar, Statistical Comparisons of Classifiers over Multiple Data Sets, "
    "Journal of Machine Learning Research 7, 2006"
)
_OF_TEST = {OVER_FOLDS: "C. Nadeau and Y. Bengio, Inference for the Generalization Error, Machine Learning 52(3), 2003"}


def _data(evidence: Evidence) -> Iterator[str]:
    results, texts = evidence.results, []
    for origin, names in grouped((results.origin(name), name) for name in results.datasets).items():
        facts = results.datasets[names[0]]
        size = facts.sample_of.profile if facts.sample_of else facts.profile
        rows = "interactions" if facts.are_interactions else "ratings from {:.4g} to {:.4g}".format(*facts.scale)
        text = origin + cited(facts.credit.citation if facts.credit else "")
        text += f" ({size.users:,} users, {size.items:,} items, {size.ratings:,} {rows})"
        if sample := entries(results, "datasets").get(origin, {}).get("sample"):
            samples = f"{len(names)} disjoint random samples" if len(names) > 1 else "a random sample"
            text = f"{samples} of {sample['users']:,} users of {text}"
        texts.append(text)
    yield f"We use {listed(texts)}."


def _filters(evidence: Evidence) -> Iterator[str]:
    results, datasets = evidence.results, entries(evidence.results, "datasets")
    if counts := [name for name, entry in datasets.items() if entry.get("rating") == "count"]:
        yield f"In {listed(counts)}, a rating is the number of times that the user chose the item."
    if logs := dict.fromkeys(results.origin(name) for name, facts in results.datasets.items() if facts.is_logarithm):
        yield f"In {listed(logs)}, each value is replaced by ln(1 + value)."
    cores = ((entry["k_core"], name) for name, entry in datasets.items() if entry.get("k_core"))
    sizes = "every user has at least {users} items and every item at least {items} users"
    for text, names in grouped((sizes.format(**core), name) for core, name in cores).items():
        yield f"We filter {listed(names)} until {text} (k-core), on the whole dataset before it is split."


def _split(evidence: Evidence) -> Iterator[str]:
    results = evidence.results
    splits = grouped((facts.split, results.origin(name)) for name, facts in results.datasets.items())
    text = listed(f"{split} on {listed(names)}" if len(splits) > 1 else split for split, names in splits.items())
    has_folds = any(facts.folds > 1 for facts in results.datasets.values())
    yield f"We evaluate with {text}{', and report means over the folds' if has_folds else ''}."
    if any(details.sizes.history for name in results.datasets for details in results.fold_details(name)):
        yield "Models may read a user's history when they score, but are not fitted on it, and never list it."


def _cited_labels(labels: list[str], facts: dict[str, AlgorithmFacts] | dict[str, RatingFacts]) -> str:
    """Such as: SVD [1] and item-knn (KNNBaseline) [2]. Neighbours with one source cite it once."""
    texts = []
    for label, following in zip_longest(labels, labels[1:]):
        name, citation = facts[label].name, facts[label].citation
        text = named(label) if label.startswith(name) or not citation else f"{named(label)} ({name})"
        texts.append(text if following and facts[following].citation == citation else text + cited(citation))
    return listed(texts)


def _models(evidence: Evidence) -> Iterator[str]:
    results = evidence.results
    contenders = results.contenders("algorithm")
    yield f"We {'compare' if len(contenders) > 1 else 'run'} {_cited_labels(contenders, results.algorithms)}."
    if any(facts.changes_ratings for facts in results.ratings.values()):
        methods = _cited_labels(results.levels("rating"), results.ratings)
        yield f"Algorithms that learn from rating values are trained with the rating methods {methods}."
    if any(getattr(record.config, "rescale", False) for record in results.records):
        yield "Ratings are stretched to 1–5 for training."
    yield from positives(results)
    if references := [*map(named, results.with_role(Role.REFERENCE) + results.with_role(Role.CHANCE))]:
        yield f"For reference we add {listed(references)}, which {'ignore' if references[1:] else 'ignores'} taste."


def positives(results: Results) -> Iterator[str]:
    """What the rankers learn from, where the data has ratings."""
    if not all(facts.are_interactions for facts in results.datasets.values()):
        rankers = ((results.algorithms[label].positives, named(label)) for label in results.contenders("algorithm"))
        for text, labels in grouped(pair for pair in rankers if pair[0]).items():
            yield f"{listed(labels)} {'take' if labels[1:] else 'takes'} {text} as a positive example."


def _validation(results: Results, cell: Cell) -> str:
    tunings = [
        entries(results, key).get(label, {}).get("tune")
        for key, label in (("algorithms", cell.algorithm), ("ratings", cell.rating))
    ]
    tunings += [getattr(record.config, "tune", None) for record in results.records]
    share = next((one["validation"] for one in tunings if one), DEFAULT_VALIDATION)
    files = entries(results, "datasets").get(results.origin(cell.dataset), {})
    if any(one.get("validation_path") for one in [files, *files.get("folds", [])]):
        return "the given validation data"
    return split_from(results.datasets[cell.dataset].split_entry).validation_in_words(share)


def _tuning(evidence: Evidence) -> Iterator[str]:
    results, tuned, found = evidence.results, set(), []
    for cell, by_fold in searches(results):
        choices, facts = choices_of(results, cell), results.algorithms[cell.algorithm]
        if facts.role is not Role.CONTENDER:
            continue
        is_joint = facts.uses_ratings and results.ratings[cell.rating].choices
        search = next(iter(by_fold.values()))
        keys = listed(dict.fromkeys(key for choice in [*choices, search.chosen] for key in choice))
        model = named(cell.algorithm) + (f" with {named(cell.rating)}" if is_joint else "")
        model += f" ({counted(len(choices), 'setting')} of {keys})" if any(choices) else f" ({keys})"
        found.append((f"by {results.metric(search.metric).title} on {_validation(results, cell)}", model))
        tuned.add(cell.algorithm)
    for how, models in grouped(found).items():
        yield f"We tune {listed(models)} {how}."
    contenders = results.contenders("algorithm")
    if fixed := [named(one) for one in contenders if results.algorithms[one].is_tuned is False and one not in tuned]:
        yield f"{listed(fixed)} {'are' if fixed[1:] else 'is'} not tuned."
    if imported := [named(one) for one in contenders if results.algorithms[one].is_tuned is None]:
        yield f"The predictions of {listed(imported)} were made by other software on the same splits."


def _seeds(evidence: Evidence) -> Iterator[str]:
    results = evidence.results
    counts = (
        (str(len(values)), named(cell.algorithm))
        for cell, series in results.cells.items()
        for folds in series.by_seed.values()
        for values in folds.values()
    )
    for count, labels in grouped(counts).items():
        yield f"Each result of {listed(labels)} is the mean over {count} fits with different seeds."
    yield f"All random choices derive from the seed {results.records[0].config.seed}."


def _metrics(evidence: Evidence) -> Iterator[str]:
    results = evidence.results
    metrics = [*map(results.metric, results.metrics)]
    yield f"We report {listed(metric.title for metric in metrics)}."
    if any(metric.kind == ERROR for metric in metrics):
        by_user = results.average == "users"
        yield f"Errors are averaged over {'users' if by_user else 'test ratings'}, unknown users and items included."
    if any(PROTOCOLS[name].needs_validation for name in results.levels("protocol")):
        yield f"Calibrated errors are measured {CALIBRATED}."
    if not all(PROTOCOLS[name].gives_verdicts for name in results.levels("protocol")):
        yield OWN_TARGETS
    if lengths := sorted({metric.length for metric in metrics if metric.kind == LIST}):
        yield (
            f"Each user's top {' or '.join(map(str, lengths))} items are ranked from the whole training catalogue, "
            "less the user's own training items, without sampling negatives."
        )
        users = f"a random sample of at most {limit:,} of the" if (limit := ranked_limit(results)) else "all"
        yield f"List metrics are over {users} users who have training data and a relevant test item."
    if any(metric.kind in (LIST, OWN_ITEMS) for metric in metrics):
        yield from relevance(results)


def ranked_limit(results: Results) -> int | None:
    """The most users whose lists are judged in a fold, if some fold has that many."""
    n_ranked = {details.n_ranked or 0 for name in results.datasets for details in results.fold_details(name)}
    return max(n_ranked & {record.config.top_n["users"] for record in results.records}, default=None)


def _tests(evidence: Evidence) -> Iterator[str]:
    run = [row for row in evidence.comparisons if row.p_holm is not None]
    if tests := dict.fromkeys(row.test for row in run if row.verdict):
        names = " or ".join(f"the {TEST_NAMES[test]}{cited(_OF_TEST.get(test, ''))}" for test in tests)
        yield f"Differences are tested by {names}, two-sided at the 0.05 level, with Holm's correction{cited(_HOLM)}."
        if OVER_FOLDS in tests and any(facts.fold_keys for facts in evidence.results.datasets.values()):
            yield "A difference over folds must also pass a paired t-test over users."
        if OVER_USERS in tests and any(series.by_seed for series in evidence.results.cells.values()):
            yield "The variance over seeds is added to that over users."
    if any((row.scope, row.test) == (ACROSS, WILCOXON) for row in run):
        yield f"Across {evidence.dataset_noun}s we use Friedman's and Wilcoxon's tests{cited(_RANK_TESTS)}."


def _versions(evidence: Evidence) -> Iterator[str]:
    results = evidence.results
    for versions in {repr(record.versions): dict(record.versions) for record in results.records}.values():
        ours, surprise = versions.pop("ncrbench"), versions.pop("scikit-surprise")
        others = listed(f"{package} {version}" for package, version in versions.items())
        yield f"We ran ncrbench {ours}, which builds on Surprise {surprise}{cited(_SURPRISE)}, with {others}."
    if stock := [named(label) for label, facts in results.algorithms.items() if facts.on_surprise]:
        yield f"Surprise's own classes computed {listed(stock)}."


_PARTS = _data, _filters, _split, _models, _tuning, _seeds, _metrics, _tests, _versions


def setup_paragraph(evidence: Evidence) -> Prose:
    """Of results that were read from a table, only the tests are known."""
    parts = _PARTS if evidence.results.records else [_tests]
    return Prose(" ".join(sentence for part in parts for sentence in part(evidence)))
