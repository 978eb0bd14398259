"""Turn a column of dates, however they are written, into seconds since 1970."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa

from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.errors import InputError
from ncrbench.data.files.cells import distinct, to_numpy
from ncrbench.data.files.sheet import MISSING, Sheet, is_number

_SPREADSHEET_1970 = 25569  # the serial number of 1 January 1970
_NUMERIC_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/](\d\d?)[-/]\d")


def read_times(sheet: Sheet, column: int, date_format: str | None, rows: Ints, needed_for: str) -> Floats:
    """The times of some rows. All rows are read, as any one of them may show the format."""
    cells = sheet.columns[column]
    times = None if date_format else _machine_times(cells)
    if times is None:
        codes, values = distinct(cells)
        spelt = [(text or "").strip() for text in values.to_pylist()]
        readings = [reading[codes][rows] for reading in _readings(spelt, date_format)]
        fewest_gaps = min(np.isnan(reading).sum() for reading in readings)
        times, *others = [reading for reading in readings if np.isnan(reading).sum() == fewest_gaps]
        if others and not fewest_gaps and (differ := times != others[0]).any():
            row = int(rows[np.argmax(differ)])
            raise InputError(
                f"{sheet.place(row)}: the date {sheet.cell(column, row)!r} could have the day or the month "
                f'first, and {needed_for}. Say which, as in `date_format: "%d/%m/%Y"`.'
            )
    else:
        times = times[rows]
    if not np.isfinite(times).all():
        row = int(rows[np.argmin(np.isfinite(times))])
        raise InputError(
            f"{sheet.place(row)}: {sheet.cell(column, row)!r:.80} is not a date, and {needed_for}. "
            'Correct it, or give the format, as in `date_format: "%d/%m/%Y"`.'
        )
    return times


def _machine_times(cells: pa.ChunkedArray) -> Floats | None:
    """Epoch numbers and ISO dates, which Arrow reads at speed."""
    if cells.null_count:
        return None
    if not pa.types.is_temporal(cells.type):
        with suppress(pa.ArrowException):
            return _from_numbers(to_numpy(cells.cast(pa.float64(), safe=False)))
    for zone in (None, "UTC"):
        with suppress(pa.ArrowException):
            return to_numpy(cells.cast(pa.timestamp("us", zone)).cast(pa.int64())) / 1e6
    return None


def _from_numbers(numbers: Floats) -> Floats:
    """Tell the unit from the size: 20240131, a spreadsheet's days, or seconds down to nanoseconds."""
    known = numbers[np.isfinite(numbers)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    if low >= 19000101 and high <= 21001231:
        whole = np.nan_to_num(numbers).astype(np.int64)
        months = ((whole // 10000 - 1970) * 12 + whole // 100 % 100 - 1).astype("datetime64[M]")
        return (months.astype("datetime64[D]").astype(np.int64) + numbers % 100 - 1) * 86400
    if low >= 20000 and high <= 80000:
        return (numbers - _SPREADSHEET_1970) * 86400
    return numbers / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], numbers)


def _day_first(dates: list[str]) -> list[bool]:
    """Whether the day comes before the month; both answers, if the dates do not show it."""
    if not _NUMERIC_DAY_AND_MONTH.match(dates[0]):
        return [bool(re.match(r"\d\d?\.", dates[0]))]  # with dots it always does, and otherwise there is no doubt
    fields = [found.groups() for found in map(_NUMERIC_DAY_AND_MONTH.match, dates) if found]
    return [first for first in (False, True) if all(int(pair[first]) <= 12 for pair in fields)] or [False, True]


def _readings(spelt: list[str], date_format: str | None) -> list[Floats]:
    """Every way to read the values, with NaN where a way fails: one, or month first and day first."""
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    def parse(form: str, day_first: bool = False) -> Floats:
        try:
            parsed = pd.to_datetime(spelt, format=form, dayfirst=day_first, utc=True, errors="coerce")
        except ValueError as error:
            raise InputError(f'date_format: {error}. Write it as in "%d/%m/%Y %H:%M".') from None
        return (parsed - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy()

    present = [text for text in spelt if text.casefold() not in MISSING]
    if date_format:
        return [parse(date_format)]
    if not present or (is_number(present[0]) and present[0].count(".") < 2):
        return [_from_numbers(pd.to_numeric([text.replace(",", ".") for text in spelt], errors="coerce") * 1.0)]
    orders = _day_first(present)
    with warnings.catch_warnings(action="ignore"):
        guessed = [guess_datetime_format(present[0], dayfirst=order) for order in orders]
        readings = [parse(form) for form in guessed if form]
        if any(np.isfinite(reading).sum() == len(present) for reading in readings):
            return readings
        return [parse("mixed", order) for order in orders]
