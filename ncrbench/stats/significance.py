"""The tests themselves."""

import math
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy.special  # scipy.stats takes half a second to import

from ncrbench.common.arrays import Floats, Ints
from ncrbench.metrics.tallies import Terms
from ncrbench.store.comparisons import Result

LEVEL = 0.05
FEWEST_USERS = 30  # for a test over users
_MOST_ENUMERATED, _MOST_EXACT = 13, 50
_TIE = 1e-12  # relative; scipy would count a difference in the last bit like any other


class Noise(NamedTuple):
    """One source of noise. The standard error of a difference is the distance between two models' `deviations`."""

    deviations: Floats  # one for each fold, each user or each seed
    n: int


class Estimate(NamedTuple):
    """A model's value, and how it varies. With several folds, each of which has its own seed, `seeds` is not used."""

    value: float
    folds: Noise | None = None
    users: Noise | None = None
    seeds: Noise | None = None


def over_folds(values: Floats, test_to_train: float) -> Noise:
    """Nadeau and Bengio's correction, which allows for the training data that folds share."""
    n = len(values)
    return Noise((values - values.mean()) * math.sqrt((1 / n + test_to_train) / (n - 1)), n)


def over_seeds(values: Floats) -> Noise:
    return over_folds(values, 0.0)


def over_users(terms: Terms) -> Noise:
    """Each user's pull on the ratio of the two sums. It gives in closed form what resampling the users would."""
    n, total = int(np.count_nonzero(terms.denominators)), terms.denominators.sum()
    pulls = (terms.numerators - terms.numerators.sum() / total * terms.denominators) / total
    if terms.root and terms.value:
        pulls /= 2 * terms.value
    return Noise(pulls * math.sqrt(n / max(n - 1, 1)), n)


def _differences(a: Floats, b: Floats) -> Floats:
    return np.where(np.abs(a - b) > _TIE * np.maximum(np.abs(a), np.abs(b)), a - b, 0.0)


def _variance(a: Noise | None, b: Noise | None) -> tuple[float, float]:
    """Of a difference, with its degrees of freedom. Deviations are paired wherever both models have as many."""
    if a and b and len(a.deviations) == len(b.deviations):
        return float(np.square(a.deviations - b.deviations).sum()), min(a.n, b.n) - 1
    return _added([(float(np.square(one.deviations).sum()), one.n - 1) for one in (a, b) if one])


def _added(variances: list[tuple[float, float]]) -> tuple[float, float]:
    """The sum of independent variances, with Satterthwaite's degrees of freedom."""
    variances = [one for one in variances if one[0]]
    if len(variances) < 2:
        return variances[0] if variances else (0.0, 1.0)
    total = sum(variance for variance, _ in variances)
    return total, 1 / sum((variance / total) ** 2 / freedom for variance, freedom in variances)


def _t_tests(a: Estimate, b: Estimate) -> tuple[float, list[tuple[float, float]]]:
    """The difference, and the standard error and degrees of freedom of each test that it must pass."""
    over_users = _variance(a.users, b.users) if a.users and b.users else (0.0, 1.0)
    tests = (
        [_variance(a.folds, b.folds), over_users] if a.folds else [_added([over_users, _variance(a.seeds, b.seeds)])]
    )
    least = _TIE * max(abs(a.value), abs(b.value))
    errors = [(math.sqrt(variance), freedom) for variance, freedom in tests if math.sqrt(variance) > least]
    return a.value - b.value if abs(a.value - b.value) > least else 0.0, errors


def _p(mean: float, error: float, freedom: float) -> float:
    return 2 * float(scipy.special.stdtr(freedom, -abs(mean) / error))


def difference(a: Estimate, b: Estimate) -> Result:
    """Where there are two tests, it has the larger p and the wider interval."""
    (mean, tests), n = _t_tests(a, b), next(noise.n for noise in (a.folds, a.users) if noise)
    if not tests:
        if mean:
            return Result(n, estimate=mean, note="the difference is the same throughout, so its spread is unknown")
        return Result(n, None, 0.0, 0.0, 0.0, 1.0, "the two are equal throughout", largest=0.0)
    p, error = max((_p(mean, *test), test[0]) for test in tests)
    margin, one_sided = (
        max(error * float(scipy.special.stdtrit(freedom, level)) for error, freedom in tests)
        for level in (1 - LEVEL / 2, 1 - LEVEL)
    )
    return Result(n, mean / error, mean, mean - margin, mean + margin, p, largest=abs(mean) + one_sided)


def interval(value: Estimate) -> Result:
    """One model's value, with the interval of its difference from a 0 that has no noise."""
    still = (
        noise and noise._replace(deviations=0 * noise.deviations) for noise in (value.folds, value.users, value.seeds)
    )
    found = difference(value, Estimate(0.0, *still))
    return Result(found.n, estimate=value.value, ci_low=found.ci_low, ci_high=found.ci_high)


def p_of_all_pairs(estimates: list[Estimate]) -> Floats:
    """In the order of `itertools.combinations`. It is NaN where the spread of a difference is unknown."""
    pairs = (_t_tests(*pair) for pair in combinations(estimates, 2))
    return np.array(
        [max((_p(mean, *test) for test in tests), default=np.nan if mean else 1.0) for mean, tests in pairs]
    )


def holm(ps: Floats) -> Floats:
    """Holm's correction, over the tests that could be run. The others are NaN."""
    n, order = np.count_nonzero(~np.isnan(ps)), np.argsort(ps, kind="stable")
    corrected = np.full(len(ps), np.nan)
    corrected[order[:n]] = np.minimum(np.maximum.accumulate(ps[order[:n]] * np.arange(n, 0, -1)), 1.0)
    return corrected


def ranks(table: Floats) -> Floats:
    """Rank each block (row) from its lowest value. Values that tie share their mean rank."""
    columns = table.T.copy()
    found = np.full(columns.shape, (len(columns) + 1) / 2)
    for at, column in enumerate(columns[:-1]):
        halves = np.sign(_differences(columns[at + 1 :], column)) / 2
        found[at + 1 :] += halves
        found[at] -= halves.sum(axis=0)
    return found.T


def friedman(table: Floats, labels: list[str] | None = None) -> Result:
    """Blocks are rows, and a lower value ranks first. The estimate is Kendall's W: 1 if all blocks agree."""
    (n, k), ranked = table.shape, ranks(table)
    result = Result(n, mean_ranks=dict(zip(labels, ranked.mean(axis=0).tolist(), strict=True)) if labels and n else {})
    if k < 3:
        return replace(result, note="Friedman's test needs three methods; see the Wilcoxon test")
    if n < 2:
        return replace(result, note="Friedman's test needs at least two blocks")
    if (ranked == ranked[:, :1]).all():
        return replace(result, note="the methods tie in every block, so there is nothing to test")
    centred = ranked - (k + 1) / 2
    statistic = float((k - 1) * np.square(centred.sum(axis=0)).sum() / np.square(centred).sum())  # allows for ties
    if friedman_p(n * (k - 1), k) > LEVEL or (n - 1) * math.lgamma(k + 1) < -math.log(LEVEL):
        result = replace(result, note=f"{n} blocks are too few to reach {LEVEL}")
    return replace(result, statistic=statistic, estimate=statistic / (n * (k - 1)), p=friedman_p(statistic, k))


def friedman_p(statistic: float, n_methods: int) -> float:
    return float(scipy.special.chdtrc(n_methods - 1, statistic))


def wilcoxon(a: Floats, b: Floats) -> Result:
    """The estimate is the rank-biserial correlation: 1 if `a` is higher in every block, -1 if lower."""
    differences = _differences(a, b)
    if not differences.any():
        return Result(len(a), note="the two tie in every block, so there is nothing to test")
    # Sizes that are equal on paper must tie, whatever their last bits say. The lowest bit carries the sign.
    sizes = np.rint(np.abs(differences) / np.abs(differences).max() * 1e12).astype(np.int64)
    ordered = np.sort((2 * sizes + (differences > 0))[sizes > 0])
    n, ends = len(ordered), np.append(np.flatnonzero(np.diff(ordered >> 1)) + 1, len(ordered))
    ties = np.diff(ends, prepend=0)
    doubled_ranks, is_higher = np.repeat(2 * ends - ties + 1, ties), (ordered & 1).astype(bool)
    higher, total = int(doubled_ranks[is_higher].sum()), n * (n + 1)
    rarer = min(higher, total - higher)
    if n <= _MOST_ENUMERATED or len(ties) == n <= _MOST_EXACT:  # where scipy's is exact too
        p = _share_of_signs(doubled_ranks, rarer)
    else:
        p = 2 * scipy.special.ndtr((2 * rarer - total) / np.sqrt(np.square(doubled_ranks * 1.0).sum()))
    note = f"with {n} untied blocks p cannot fall below {2 / 2**n:.3g}, so it cannot reach {LEVEL}" if n < 6 else ""
    return Result(len(a), rarer / 2, 2 * higher / total - 1, p=float(p), note=note)


def _share_of_signs(ranks: Ints, rarer: int) -> float:
    """The exact p, from how many patterns of signs give each sum of ranks."""
    ways = np.zeros(int(ranks.sum()) + 1, np.int64)
    ways[0] = 1
    for rank in ranks:
        ways[rank:] = ways[rank:] + ways[:-rank]
    return min(2 * int(ways[: rarer + 1].sum()) / 2 ** len(ranks), 1.0)


def critical_difference(n_methods: int, n_blocks: int) -> float:
    """Nemenyi's: mean ranks that differ by less cannot be told apart.

    It needs the quantile of the range of `n_methods` normal variables, and finds that by bisection.
    """
    highest, step = np.linspace(-10, 10, 401, retstep=True)
    density, width = np.exp(-(highest**2) / 2) / math.sqrt(2 * math.pi), 0.0
    for wider in 0.5 ** np.arange(-4, 40):
        others_within = (scipy.special.ndtr(highest) - scipy.special.ndtr(highest - width - wider)) ** (n_methods - 1)
        if n_methods * (density * others_within).sum() * step < 1 - LEVEL:
            width += wider
    return float(width * math.sqrt(n_methods * (n_methods + 1) / (12 * n_blocks)))


def noted(result: Result, note: str) -> Result:
    return replace(result, note="; ".join(filter(None, [result.note, note])))
