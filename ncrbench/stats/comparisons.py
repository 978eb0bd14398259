"""Which tests a set of results gets: the rows of `stats.csv`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ncrbench.metrics.groups import GROUPED
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.results.results import FACTORS, Results
from ncrbench.results.scores import tested_in_groups
from ncrbench.stats.groups import compare_in_groups
from ncrbench.stats.rank_tests import RankTests
from ncrbench.stats.significance import noted
from ncrbench.stats.verdicts import Verdicts
from ncrbench.store.comparisons import Comparison

_OWN_TARGETS = "a reproduction, not evidence: under this protocol each rating method has its own target"


def _of_metric(results: Results, protocol: str, metric: str) -> Iterator[Comparison]:
    verdicts, gives_verdicts = Verdicts(results, protocol, metric), PROTOCOLS[protocol].gives_verdicts
    for factor in FACTORS:
        for row in [*verdicts.against_baseline(factor), *RankTests(results, protocol, metric, factor).all()]:
            is_fair = gives_verdicts or factor == "algorithm"
            yield row if is_fair else replace(row, result=noted(row.result, _OWN_TARGETS))
    if gives_verdicts:
        yield from verdicts.against_role(Role.REFERENCE)
        yield from verdicts.against_role(Role.CHANCE)
        yield from verdicts.of_the_best()
        yield from verdicts.of_sweeps()
        if results.metric(metric) in tested_in_groups(list(map(results.metric, results.metrics))):
            for by in GROUPED:
                yield from compare_in_groups(results, protocol, results.metric(metric), by)


def compare(results: Results) -> list[Comparison]:
    return [
        row
        for protocol, metric in product(results.levels("protocol"), results.metrics)
        if results.metric(metric).direction
        for row in _of_metric(results, protocol, metric)
    ]
