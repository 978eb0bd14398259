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
_DAY_AND_MONTH = re.compile(r"(?:^|(?<=\s))(\d\d?)([-/.,_ ]+)(\d\d?)[-/.,_ ]+(\d{4}|\d\d)(?![\d:])")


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


def _year_first(text: str, day_first: bool) -> str:
    """Respell a date such as 5/3/21 so that no parser can take its day and month in another order."""
    if not (found := _DAY_AND_MONTH.search(text)):
        return text
    day, month = (found[1], found[3]) if day_first else (found[3], found[1])
    year = int(found[4])
    if year < 100:
        year += 2000 if year < 69 else 1900  # as strptime has it
    if int(month) > 12:
        return ""
    time_of_day = f"{text[: found.start()]} {text[found.end() :]}".strip(" ,T")
    return f"{year}-{month:0>2}-{day:0>2} {time_of_day}".strip()


def _orders(dates: list[str]) -> list[bool]:
    """Whether the day comes before the month; both answers, if the dates do not show it."""
    found = [one for one in map(_DAY_AND_MONTH.search, dates) if one]
    possible = [first for first in (True, False) if all(int(one[3 if first else 1]) <= 12 for one in found)]
    if all(one[2].startswith(".") for one in found):  # those who write dots put the day first
        return possible[:1] or [True]
    return possible or [True, False]


def _readings(spelt: list[str], date_format: str | None) -> list[Floats]:
    """Every way to read the values, with NaN where a way fails: one, or day first and month first."""
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    def parse(texts: list[str], form: str) -> Floats:
        try:
            parsed = pd.to_datetime(texts, format=form, utc=True, errors="coerce")
        except ValueError as error:
            raise InputError(f'date_format: {error}. Write it as in "%d/%m/%Y %H:%M".') from None
        parsed = parsed.where((parsed.year > 1677) & (parsed.year < 2262))  # only later versions of pandas read others
        return (parsed - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy()

    def parse_any(texts: list[str]) -> Floats:
        """One format for all is far quicker than working out each value's."""
        form = guess_datetime_format(next(filter(None, texts), ""))
        if form and np.isfinite(reading := parse(texts, form)).sum() == len(present):
            return reading
        return parse(texts, "mixed")

    present = [text for text in spelt if text.casefold() not in MISSING]
    if date_format:
        return [parse(spelt, date_format)]
    if not present or (is_number(present[0]) and present[0].count(".") < 2):
        return [_from_numbers(pd.to_numeric([text.replace(",", ".") for text in spelt], errors="coerce") * 1.0)]
    with warnings.catch_warnings(action="ignore"):
        return [parse_any([_year_first(text, day_first) for text in spelt]) for day_first in _orders(present)]
