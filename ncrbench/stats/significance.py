"""The tests themselves. None returns NaN: where a test cannot be run, its note says why."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.special  # scipy.stats takes half a second to import, so only the rare cases load it

from ncrbench.common.arrays import Floats, Ints

LEVEL = 0.05
RESAMPLES = 2000
FEWEST_FOR_BOOTSTRAP = 30
_MOST_ENUMERATED, _MOST_EXACT = 13, 50
_TIE = 1e-12  # relative; scipy would count a difference in the last bit like any other


@dataclass(frozen=True)
class Result:
    n: int
    statistic: float | None = None
    estimate: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p: float | None = None
    note: str = ""


def _differences(a: Floats, b: Floats) -> Floats:
    return np.where(np.abs(a - b) > _TIE * np.maximum(np.abs(a), np.abs(b)), a - b, 0.0)


def ranks(table: Floats) -> Floats:
    """Rank each block (row) from its lowest value. Values that tie share their mean rank."""
    return (
        1
        + sum(np.sign(_differences(table, table[:, [other]])) for other in range(table.shape[1])) / 2
        + (table.shape[1] - 1) / 2
    )


def friedman(table: Floats) -> Result:
    """Blocks are rows. The estimate is Kendall's W: 0 if the blocks disagree wholly, 1 if they agree."""
    n, k = table.shape
    if k < 3:
        return Result(n, note="Friedman's test needs three methods; see the Wilcoxon test")
    if n < 2:
        return Result(n, note="Friedman's test needs at least two blocks")
    ranked = ranks(table)
    if (ranked == ranked[:, :1]).all():
        return Result(n, note="the methods tie in every block, so there is nothing to test")
    centred = ranked - (k + 1) / 2
    statistic = (k - 1) * np.square(centred.sum(axis=0)).sum() / np.square(centred).sum()  # allows for ties
    p = scipy.special.chdtrc(k - 1, statistic)
    note = ""
    if scipy.special.chdtrc(k - 1, n * (k - 1)) > LEVEL or (n - 1) * math.lgamma(k + 1) < -math.log(LEVEL):
        note = f"{n} blocks are too few to reach {LEVEL}"
    return Result(n, float(statistic), float(statistic / (n * (k - 1))), p=float(p), note=note)


def wilcoxon(a: Floats, b: Floats) -> Result:
    """The estimate is the rank-biserial correlation: 1 if `a` is higher in every block, -1 if lower."""
    differences = _differences(a, b)
    differences = differences[differences != 0]
    n = len(differences)
    if not n:
        return Result(len(a), note="the two tie in every block, so there is nothing to test")
    # Sizes that are equal on paper must tie, whatever their last bits say.
    differences = np.round(differences / np.abs(differences).max(), 12) + 0.0
    differences = differences[differences != 0]
    n, sizes = len(differences), np.abs(differences)
    _, places, ties = np.unique(sizes, return_inverse=True, return_counts=True)
    doubled_ranks = (2 * np.cumsum(ties) - ties + 1)[places]
    higher, total = int(doubled_ranks[differences > 0].sum()), n * (n + 1)
    rarer = min(higher, total - higher)
    if n <= _MOST_ENUMERATED:
        p = _share_of_signs(doubled_ranks, rarer)
    elif n <= _MOST_EXACT:
        from scipy import stats

        p = stats.wilcoxon(differences).pvalue
    else:  # scipy's normal approximation, without ranking thousands of users a second time
        p = 2 * scipy.special.ndtr((2 * rarer - total) / np.sqrt(np.square(doubled_ranks * 1.0).sum()))
    note = f"with {n} untied blocks p cannot fall below {2 / 2**n:.3g}, so it cannot reach {LEVEL}" if n < 6 else ""
    return Result(len(a), rarer / 2, 2 * higher / total - 1, p=float(p), note=note)


def _share_of_signs(ranks: Ints, rarer: int) -> float:
    """The exact p, as scipy gives it. With ties scipy tries every pattern of signs, which takes it up to a second."""
    sums = np.zeros(1, dtype=int)
    for rank in ranks:
        sums = np.concatenate((sums, sums + rank))
    return min(2 * float(np.mean(sums <= rarer)), 1.0)


def corrected_t(a: Floats, b: Floats, test_to_train: float) -> Result:
    """Nadeau and Bengio's resampled t-test on the folds' values, which allows for their shared training data."""
    differences, n = _differences(a, b), len(a)
    mean = float(differences.mean())
    if not differences.any():
        return Result(n, None, 0.0, 0.0, 0.0, note="the two are equal in every fold")
    error = math.sqrt(differences.var(ddof=1) * (1 / n + test_to_train))
    if error <= _TIE * abs(mean):
        return Result(n, estimate=mean, note="the difference is the same in every fold, so its spread is unknown")
    margin = float(scipy.special.stdtrit(n - 1, 1 - LEVEL / 2)) * error
    p = float(2 * scipy.special.stdtr(n - 1, -abs(mean) / error))
    return Result(n, mean / error, mean, mean - margin, mean + margin, p)


Terms = tuple[Floats, Floats, bool]
"""Each user's numerator and denominator, and whether the value is the root of their sums' ratio."""


def bootstrap(a: Terms, b: Terms, seed: int) -> Result:
    """An expanded percentile interval for a − b, resampling users. Both get the same resamples."""
    columns = np.column_stack([*a[:2], *b[:2]])[(a[1] > 0) | (b[1] > 0)]
    n = len(columns)

    def difference(sums: Floats) -> Floats:
        power = 0.5 if a[2] else 1.0
        return _differences((sums[..., 0] / sums[..., 1]) ** power, (sums[..., 2] / sums[..., 3]) ** power)

    estimate = float(difference(columns.sum(axis=0)))
    if n < FEWEST_FOR_BOOTSTRAP:
        return Result(n, estimate=estimate, note=f"an interval from one fold needs {FEWEST_FOR_BOOTSTRAP} users")
    if not _differences(columns[:, :2], columns[:, 2:]).any():
        return Result(n, None, 0.0, 0.0, 0.0, note="the two are equal for every user")
    generator = np.random.default_rng(seed)
    sums = np.array([np.bincount(generator.integers(n, size=n), minlength=n) @ columns for _ in range(RESAMPLES)])
    resampled = difference(sums[(sums[:, 1] > 0) & (sums[:, 3] > 0)])
    # Plain percentiles are too narrow for few users, as a z interval is beside a t interval.
    widening = math.sqrt(n / (n - 1))
    tail = scipy.special.ndtr(widening * scipy.special.stdtrit(n - 1, LEVEL / 2))
    low, high = np.quantile(resampled, [tail, 1 - tail])
    rarer_side = (min(np.count_nonzero(resampled <= 0), np.count_nonzero(resampled >= 0)) + 1) / (len(resampled) + 1)
    p = 2 * scipy.special.stdtr(n - 1, scipy.special.ndtri(min(rarer_side, 0.5)) / widening)
    return Result(n, None, estimate, float(low), float(high), float(p))


def holm(ps: list[float | None]) -> list[float | None]:
    """Holm's correction, over the tests that could be run."""
    tested = sorted((p, position) for position, p in enumerate(ps) if p is not None)
    corrected: list[float | None] = [None] * len(ps)
    highest = 0.0
    for step, (p, position) in enumerate(tested):
        corrected[position] = highest = min(max(highest, (len(tested) - step) * p), 1.0)
    return corrected


def critical_difference(n_methods: int, n_blocks: int) -> float:
    """Nemenyi's: mean ranks that differ by less cannot be told apart."""
    from scipy import stats

    q = stats.studentized_range.ppf(1 - LEVEL, n_methods, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(n_methods * (n_methods + 1) / (6 * n_blocks)))
