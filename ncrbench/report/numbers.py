"""How numbers are written."""

import math

from ncrbench.metrics.metric import Metric
from ncrbench.report.document import Entry
from ncrbench.stats.verdicts import LARGEST_RATIO
from ncrbench.store.comparisons import Comparison, Verdict

EMPTY = "–"
_SMALLEST = 1e-7  # that is written without an exponent
_WIDEST_BOUND = 20  # percent of the baseline: models that may differ by more cannot be called equal


def decimals_for(value: float) -> int:
    """Enough for four digits, as papers print errors; or for three significant digits of a small value."""
    if abs(value) < _SMALLEST:
        return 3
    magnitude = math.floor(math.log10(abs(value)))
    return max(3 - magnitude, 0) if magnitude >= 0 else min(2 - magnitude, 4 if magnitude >= -3 else 12)


def number_text(value: float, signed: bool = False, decimals: int | None = None) -> str:
    sign = "+" if signed else ""
    if abs(value) >= 1e12 or 0 < abs(value) < _SMALLEST:
        return f"{value:{sign}.3g}"
    return f"{value:{sign},.{decimals_for(value) if decimals is None else decimals}f}"


def number_entry(value: float | None, signed: bool = False) -> Entry:
    if value is None:
        return Entry(EMPTY)
    return Entry(f"{value:,}" if isinstance(value, int) else number_text(value, signed), value)


def p_text(p: float) -> str:
    """Never rounded across 0.05."""
    return "< 0.001" if p < 0.001 else f"{p:.2g}" if p < 0.01 else f"{min(p, 0.049) if p < 0.05 else p:.3f}"


def p_entry(p: float | None) -> Entry:
    return Entry(EMPTY) if p is None else Entry(p_text(p), p)


def percent_change(value: float | None, baseline: float | None) -> float | None:
    if value is None or baseline is None or abs(baseline) * LARGEST_RATIO <= max(abs(value), 1e-6):
        return None
    return 100 * (value - baseline) / abs(baseline)


def change(metric: Metric, value: float | None, baseline: float | None) -> float | None:
    """In points for a share, else in percent."""
    if metric.in_points:
        return None if value is None or baseline is None else 100 * (value - baseline)
    return percent_change(value, baseline)


def change_text(metric: Metric, amount: float | None) -> str:
    if amount is None:
        return ""
    decimals = 2 if 0.005 <= abs(amount) < 0.095 else 1
    return f"{amount:+z,.{decimals}f}{' pts' if metric.in_points else '%'}"


def change_entry(metric: Metric, amount: float | None) -> Entry:
    return Entry(change_text(metric, amount), amount)


def equality_text(metric: Metric, rows: list[Comparison]) -> str:
    """The largest true difference that the inconclusive rows allow, rounded up so that it stays a bound."""
    rows = [row for row in rows if row.verdict is Verdict.INCONCLUSIVE]
    bound = max(math.inf if row.equal_within is None else row.equal_within for row in rows)
    if bound > _WIDEST_BOUND:
        return "too noisy to tell"
    if metric.in_points:
        bound = max(100 * (row.result.largest or 0) for row in rows)
    decimals = 0 if bound >= 10 else 1 if bound >= 0.1 else 2
    bound = math.ceil(round(bound * 10**decimals, 6)) / 10**decimals
    return f"equal within {bound:.{decimals}f}{' pts' if metric.in_points else '%'}"
