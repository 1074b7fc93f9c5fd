"""Turns Unix times and written dates into microseconds since 1970, in UTC."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from fasteval.errors import InputError, UsageError
from fasteval.io.ids import stripped
from fasteval.io.table import NUMBER, Batch, shown
from fasteval.kernels.checks import multiply_between

_DAYS = (
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(
        f"{first}{mark}{second}{mark}{year}"
        for year in ("%Y", "%y")
        for mark in "/-."
        for first, second in (("%d", "%m"), ("%m", "%d"))
    ),
    *(f"%y{mark}%m{mark}%d" for mark in "-/."),
    *("%m %d, %Y", "%d %B %Y", "%B %d, %Y", "%B %d %Y", "%d-%b-%Y", "%d-%b-%y"),
)
_CLOCKS = ("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p")
_ZONES = ("", "%#z", " %#z", " UTC")
# Dates written as one number, and the range of each for the years 1900 to 2100.
_COMPACT = {
    spelling: (1900 * 10**digits, 2101 * 10**digits)
    for spelling, digits in {"%Y%m": 2, "%Y%m%d": 4, "%Y%m%d%H%M": 8, "%Y%m%d%H%M%S": 10}.items()
}
_SERIAL, _UNIX = "spreadsheet days", "%s"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = 1_000_000
EARLIEST, _LATEST = -30_610_224_000 * _SECOND, 9_000_000_000 * _SECOND  # The years 1000 and 2255.
_MAX_HELD_ROWS = 10_000_000
_REMEDY = (
    "Mend the row, give the spelling with --date-format (such as '%d/%m/%Y', or %s for Unix times), "
    "or name another column with --timestamp."
)


@dataclass(frozen=True)
class _Reading:
    times: dict[str, pl.Series]  # under each spelling of the day that fits every row; numbers and typed times under ""
    units: tuple[str, ...]  # those that are still possible


@dataclass(frozen=True)
class Timed:
    batch: Batch
    reading: _Reading | None = None


class Clock:
    """Converts one input's `timestamp` column. Workers convert batches, and the spelling is then settled in order."""

    def __init__(
        self,
        date_format: str | None,
        give_up: Callable[[InputError], None] | None = None,
        run: Callable[[Callable[[], _Reading]], _Reading] = lambda task: task(),
    ) -> None:
        """With `give_up`, a fault goes there and the remaining times are null. `run` converts a batch once more."""
        self._days: tuple[str, ...] = (date_format,) if date_format else _DAYS
        self._units: tuple[str, ...] = (_UNIX,) if date_format == _UNIX else (*_COMPACT, _SERIAL, _UNIX)
        self._is_exact, self._give_up, self._run = date_format not in (None, _UNIX), give_up, run
        self._has_given_up = False

    def converted(self, batch: Batch) -> Timed:
        """Convert by what is known so far. Earlier batches may yet rule this reading out, or explain a fault."""
        if not self._has_given_up:
            with suppress(InputError):
                return Timed(batch, self._read(batch))
        return Timed(batch)

    def settled(self, batches: Iterator[Timed]) -> Iterator[Batch]:
        """Yield the batches with their times. A batch waits while later rows may yet tell day from month."""
        held: list[Batch] = []
        readings: list[dict[str, pl.Series]] = []
        fault = None
        for timed in batches:
            held.append(timed.batch)
            try:
                readings.append(self._narrowed(timed))
            except InputError as error:
                fault = error
                break
            while held and (times := _agreed(readings[0], self._days)) is not None:
                readings.pop(0)
                yield _timed(held.pop(0), times)
            if sum(waiting.frame.height for waiting in held) > _MAX_HELD_ROWS:
                break
        if not held:
            return
        fault = fault or self._ambiguity(held[0], readings[0])
        if self._give_up is None:
            raise fault
        self._give_up(fault)
        self._has_given_up = True
        for batch in chain(held, (timed.batch for timed in batches)):
            yield _timed(batch, pl.Series(dtype=pl.Int64).clear(batch.frame.height))

    def _read(self, batch: Batch) -> _Reading:
        units = list(self._units)
        return _Reading(_readings(batch, self._days, units, self._is_exact), tuple(units))

    def _narrowed(self, timed: Timed) -> dict[str, pl.Series]:
        """Keep the spellings that fit both this batch and those before it."""
        reading = timed.reading
        if (
            reading is None
            or set(reading.units).isdisjoint(self._units)
            or not reading.times.keys() & {"", *self._days}
        ):
            reading = self._run(partial(self._read, timed.batch))
        self._units = tuple(unit for unit in self._units if unit in reading.units)
        if "" not in reading.times:
            self._days = tuple(day for day in self._days if day in reading.times)
        return reading.times

    def _ambiguity(self, batch: Batch, times: dict[str, pl.Series]) -> InputError:
        one, other = self._days[:2]
        problem = "day and month (or year) cannot be told apart in the date {}, and no other row settles it"
        remedy = f"Give --date-format '{one}' or '{other}'."
        return batch.fault(times[one] != times[other], batch.frame["timestamp"], problem, remedy)


def _timed(batch: Batch, times: pl.Series) -> Batch:
    frame = batch.frame.clone()
    frame.replace_column(frame.get_column_index("timestamp"), times.alias("timestamp").rechunk())
    return replace(batch, frame=frame)


def moment(flag: str, value: str | float | date, date_format: str | None) -> int:
    """Read one time that the user gave, as a column's would be read."""
    batch = Batch(
        pl.DataFrame({"timestamp": [value.isoformat() if isinstance(value, date) else value]}),
        lambda _: flag,
    )
    # A bare year would pass for a Unix time in 1970.
    for spelling in () if re.fullmatch(r"(19|20)\d\d", str(value)) else (None, date_format):
        try:
            return int(next(Clock(spelling).settled(iter([Timed(batch)]))).frame.item())
        except InputError:
            continue
    raise UsageError(f"{flag} takes a date such as 2020-01-31 or a Unix time, not {shown(value)}.")


def iso(microseconds: int) -> str:
    return (_EPOCH + timedelta(microseconds=microseconds)).isoformat().replace("+00:00", "Z")


def _agreed(readings: dict[str, pl.Series], days: tuple[str, ...]) -> pl.Series | None:
    first, *others = (times for day, times in readings.items() if day in ("", *days))
    return first if all(first.equals(other) for other in others) else None


def _readings(batch: Batch, days: tuple[str, ...], units: list[str], exact: bool) -> dict[str, pl.Series]:
    """Give the times under each spelling of the day that fits every row. Numbers and typed times go under ""."""
    column = batch.frame["timestamp"]
    if units == [_UNIX] and column.dtype == pl.Int64 and not column.has_nulls():
        products = np.empty(len(column), np.int64)
        if multiply_between(column.to_numpy(), _SECOND, EARLIEST // _SECOND, _LATEST // _SECOND, products):
            return {"": pl.Series(products)}
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.dt.epoch("us")
    elif column.dtype.is_numeric() and not exact:
        column = _from_numbers(column, units)
    elif not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)):
        raise InputError(
            f"{batch.place(0)}: the time column holds {column.dtype.base_type()} values, not dates or Unix times. "
            "Convert it, or name another column with --timestamp."
        )
    elif len(text := stripped(column.cast(pl.String))):
        if not exact and NUMBER.fullmatch(text[0] or ""):
            whole = text.cast(pl.Int64, strict=False)
            column = _from_numbers(
                text.str.replace(",", ".").cast(pl.Float64, strict=False) if whole.has_nulls() else whole, units
            )
        else:
            text = text.str.zfill(8) if days[0] in ("%d%m%Y", "%m%d%Y") else text
            readings = {day: _from_text(text, day, exact) for day in days}
            fitting = {day: times for day, times in readings.items() if not times.has_nulls()}
            if fitting := {day: times for day, times in fitting.items() if _in_range(times).all()}:
                return fitting
            column = min(readings.values(), key=pl.Series.null_count)
    else:
        column = pl.Series(dtype=pl.Int64)
    if column.has_nulls() or not _in_range(pl.Series([column.min(), column.max()], dtype=pl.Int64)).all():
        bad, written = (
            ~_in_range(column).fill_null(False),
            batch.frame["timestamp"].cast(pl.String).fill_null(""),
        )
        raise batch.fault(bad, written, "the time {} is missing, or not a date or a Unix time", _REMEDY)
    return {"": column}


def _in_range(times: pl.Series) -> pl.Series:
    return times.is_between(EARLIEST, _LATEST)


def _from_numbers(numbers: pl.Series, units: list[str]) -> pl.Series:
    """Read them in the first of the `units` that fits, and drop the others, so that a column keeps to one."""
    low, high = float(numbers.min() or 0), float(numbers.max() or 0)  # type: ignore[arg-type]
    for unit, (least, most) in _COMPACT.items():
        if units == [unit] or (unit in units and _mostly(numbers.cast(pl.Float64).is_between(least, most))):
            units[:] = [unit]
            return _from_compact(numbers, unit)
    if len(units) > 1 and _mostly(_ends_in_a_year(numbers.cast(pl.Float64))):
        return numbers.clear(len(numbers)).cast(pl.Int64)  # Day and month in some order, which the user must name.
    # As days since 1899, these are 1968 to 2119. As seconds, they would all be on the first day of 1970.
    if units == [_SERIAL] or (_SERIAL in units and low >= 25_000 and high <= 80_000):
        units[:] = [_SERIAL]
        return ((numbers.cast(pl.Float64) - 25_569) * 86_400).round().cast(pl.Int64, strict=False) * _SECOND
    units[:] = [_UNIX]
    numbers = numbers.cast(pl.Int64 if numbers.dtype.is_integer() else pl.Float64, strict=False)
    times = numbers * _SECOND
    # By size: 1e11 is the year 5138 in seconds and 1973 in milliseconds.
    for least, up, down in ((1e11, 1000, 1), (1e14, 1, 1), (1e17, 1, 1000)):
        if max(high, -low) >= least:
            times = (numbers * up // down).zip_with((numbers.abs() >= least).fill_null(False), times)
    return times if times.dtype == pl.Int64 else times.round().cast(pl.Int64, strict=False)


def _mostly(fits: pl.Series) -> bool:
    """Tell whether at least half the rows fit. A few bad dates are faults, not a reason to try another unit."""
    return 2 * fits.sum() >= max(fits.count(), 1)


def _ends_in_a_year(numbers: pl.Series) -> pl.Series:
    return numbers.is_between(1_010_000, 31_130_000) & (numbers % 10_000).is_between(1900, 2100)


def _from_compact(numbers: pl.Series, spelling: str) -> pl.Series:
    """Read dates that are written as one number. A row that is no such date becomes null."""
    digits = numbers.cast(pl.Int64, strict=False).cast(pl.String)
    # The parser would take 2019023 for 3 February.
    digits = digits.set((digits.str.len_bytes() != len(_EPOCH.strftime(spelling))).fill_null(False), None)
    return _parsed(digits + "01", "%Y%m%d") if spelling == "%Y%m" else _parsed(digits, spelling)


def _from_text(text: pl.Series, day: str, exact: bool) -> pl.Series:
    """Parse written times. They are null from the first row on that no clock or zone makes fit."""
    times = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    spellings = [day + clock + zone for clock in _CLOCKS for zone in (_ZONES if clock else ("",))]
    if exact:
        spellings = [day, *(spellings[1:] if "%H" not in day and "%I" not in day else [])]
    while times.has_nulls():
        first = text.filter(times.is_null()).head(1)
        if not exact and _parsed(first.str.replace(r"[ T]\d+:.*", ""), day).has_nulls():
            break
        spelling = next((spelling for spelling in spellings if not _parsed(first, spelling).has_nulls()), None)
        if spelling is None:
            break
        spellings.remove(spelling)
        narrow = _of_fixed_width(spelling, first[0])
        times = times.fill_null(_parsed(text, narrow))
        if times.has_nulls() and narrow != spelling:
            times = times.fill_null(_parsed(text, spelling))
    return times


def _of_fixed_width(spelling: str, example: str) -> str:
    """Narrow a spelling to times that are written just like this one. Polars parses those ten times as fast."""
    fraction = re.search(r":\d\d\.(\d{3}|\d{6}|\d{9})(?!\d)", example)
    spelling = spelling.replace("%.f", f".%{len(fraction[1])}f" if fraction else "")
    return spelling.replace("%#z", next((utc for utc in ("Z", "+00:00") if example.endswith(utc)), "%#z"))


def _with_two_digit_year(spelling: str) -> str:
    """Make a pattern for the text that has the spelling's marks, and two digits where it has the year."""

    def pattern(part: re.Match[str]) -> str:
        if part[0] == "%y":
            return r"\d\d"
        if part[0].startswith("%"):
            return ".*"
        return r"\s*" if part[0].isspace() else pl.escape_regex(part[0])

    return "^" + re.sub(r"%[^A-Za-z%+]*.|.", pattern, spelling) + "$"


def _parsed(text: pl.Series, spelling: str) -> pl.Series:
    try:
        times = pl.first().str.to_datetime(spelling, time_unit="us", strict=False, cache=False).dt.epoch("us")
        # "%Y" also takes two digits, and would put 01/02/03 in the year 1.
        is_sound = times >= EARLIEST
        if "%y" in spelling:  # Polars would read the years "2x" and "2" as 2002.
            is_sound &= pl.first().str.contains(_with_two_digit_year(spelling))
        return text.to_frame().lazy().select(pl.when(is_sound).then(times)).collect().to_series()
    except pl.exceptions.PolarsError as error:
        raise UsageError(f"--date-format {shown(spelling)} cannot be used: {str(error).splitlines()[0]}") from None
