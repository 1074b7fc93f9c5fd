"""Reads Parquet and Arrow, a few row groups or record batches at a time."""

from __future__ import annotations

import io
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import IO, Any

import polars as pl

from fasteval.io.arrow_types import from_arrow, is_foreign, schema_of
from fasteval.io.frames import (
    open_frame,
    open_record_batches,
    pieces_in_turn,
    shared_slices,
    typed_table,
    without_sorted_flags,
)
from fasteval.io.relay import relay
from fasteval.io.room import Room
from fasteval.io.sources import Part, reading
from fasteval.io.table import DECODED_PER_BYTE, VIEW_BYTES, Batch, Table, Task, Wanted, bytes_held, placed, runs

_NUMBER_BYTES = 8
# While one large group is being checked the next is decoded, from pages that are unpacked beside it.
_GROUPS_AT_ONCE = 3
_WHOLE_GROWTH = 8  # How much larger a packed file may be once decoded.


def open_parquet(name: str, file: IO[bytes], room: Room) -> Table:
    """Take over the file. It is closed once no task needs it."""
    try:
        footer = _footer(file)
    except NotImplementedError:
        return _read_whole(name, "Parquet", file, pl.read_parquet, room)
    except BaseException:
        file.close()
        raise
    reader = _Parquet(name, file, footer, room)
    return replace(typed_table(name, "Parquet", reader.schema, reader.tasks), together=reader.together)


def parquet_rows(file: IO[bytes]) -> int:
    try:
        return int(_footer(file).num_rows)
    except NotImplementedError:
        return int(pl.scan_parquet(file).select(pl.len()).collect().item())


def open_arrow_file(name: str, file: IO[bytes], room: Room) -> Table:
    """Take over the file. It is closed once no task needs it."""
    try:
        reader = _ArrowFile(name, file, room)
    except NotImplementedError:
        return _read_whole(name, "Arrow", file, pl.read_ipc, room)
    return typed_table(name, "Arrow", reader.schema, reader.tasks)


def open_arrow_stream(name: str, stream: IO[bytes], room: Room) -> Table:
    from pyarrow import ipc

    reads = _BoundedReads(name, stream, room)
    try:
        reader = ipc.open_stream(reads)
    except NotImplementedError:
        return _read_whole(name, "Arrow", room.spooled(name, reads.opening, stream), pl.read_ipc_stream, room)
    reads.is_opening = False
    return open_record_batches(name, reader)


def _read_whole(name: str, form: str, file: IO[bytes], read: Callable[[bytes], pl.DataFrame], room: Room) -> Table:
    """Read a file with a type that only Polars knows, such as Int128."""
    with file:
        size = _WHOLE_GROWTH * file.seek(0, os.SEEK_END)
        room.require(size, f"{name} has a column of 128-bit integers, so it is read all at once", "store those as text")
        file.seek(0)
        return open_frame(name, form, read(file.read()))


class _BoundedReads(io.BufferedIOBase):
    """Refuses too large a record batch, which pyarrow asks for in one read."""

    def __init__(self, name: str, stream: IO[bytes], room: Room) -> None:
        self._name, self._stream, self._room = name, stream, room
        self.is_opening, self.opening = True, b""  # The bytes of the schema are kept, in case pyarrow refuses it.

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        _require_room_for_batches(self._name, _GROUPS_AT_ONCE * (size or 0), self._room)
        data = self._stream.read(-1 if size is None else size)
        if self.is_opening:
            self.opening += data
        return data


def _require_room_for_batches(name: str, size: int, room: Room) -> None:
    room.require(size, f"{name} is stored in large record batches, each of which is read whole", "save it as Parquet")


class _Parquet:
    """Each task scans its own row groups, so nothing is read further ahead than the tasks under way."""

    def __init__(self, name: str, file: IO[bytes], footer: Any, room: Room) -> None:
        weakref.finalize(self, file.close)
        self._name, self._file, self._footer, self._room = name, file, footer, room
        self._lock = threading.Lock()
        # Polars is given the open file, because it takes only paths that are UTF-8.
        self._scan = None if _has_foreign_column(footer) else pl.scan_parquet(file)
        self.schema = schema_of(footer.schema.to_arrow_schema()) if self._scan is None else self._scan.collect_schema()

    def tasks(self, wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        groups = self._groups(self._footer, wanted)
        self._room.require(
            min(len(groups) + 1, _GROUPS_AT_ONCE) * max((size for _, size in groups), default=0),
            f"{self._name} is stored in large row groups, each of which is read whole",
            "save it with smaller ones (row_group_size=100_000)",
        )
        start = first_group = 0
        for run in runs(groups, lambda group: group[1], DECODED_PER_BYTE * batch_bytes):
            rows, size = map(sum, zip(*run, strict=True))
            numbers = range(first_group, first_group + len(run))
            yield from shared_slices(partial(self._read, wanted, numbers, start, rows), size, batch_bytes)
            start, first_group = start + rows, numbers.stop

    def together(self, parts: Sequence[Part], wanted: Wanted, batch_bytes: int) -> Batch | None:
        """Scan small files at once, if each has this one's columns and they unpack to about a batch."""
        if self._scan is None:
            return None
        contents, counts, size = [], [], 0
        for part in parts:
            with reading(part.name), part.opener() as file:
                content = file.read()
            try:
                footer = _footer(io.BytesIO(content))
            except (NotImplementedError, OSError, ValueError):
                return None
            if not footer.schema.equals(self._footer.schema) or _has_foreign_column(footer):
                return None
            contents.append(content)
            counts.append(footer.num_rows)
            size += sum(decoded for _, decoded in self._groups(footer, wanted))
        if size > 2 * DECODED_PER_BYTE * batch_bytes:
            return None
        try:
            frame = pl.scan_parquet(contents).select(pl.selectors.by_name(list(wanted))).collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            return None  # Reading the files one by one will name the one at fault.

        def place(row: int) -> str:
            for part, count in zip(parts, counts, strict=True):
                if row < count:
                    return f"{part.name}, row {row + 1}"
                row -= count
            raise IndexError(row)

        return Batch(without_sorted_flags(frame), place)

    def _read(self, wanted: Wanted, groups: range, start: int, rows: int) -> Batch:
        from pyarrow import parquet

        if self._scan is not None:
            frame = self._scan.select(pl.selectors.by_name(list(wanted))).slice(start, rows).collect()
        else:
            with self._lock:
                table = parquet.ParquetFile(self._file, metadata=self._footer).read_row_groups(groups, list(wanted))
            frame = from_arrow(table)
        return placed(frame, self._name, start + 1)

    def _groups(self, footer: Any, wanted: Wanted) -> list[tuple[int, int]]:
        """Give each row group's rows, and the bytes that its wanted columns take once decoded."""
        paths = [footer.schema.column(leaf).path for leaf in range(footer.num_columns)]
        nested = tuple(f"{name}." for name in wanted if self.schema[name].is_nested())
        leaves = [leaf for leaf, path in enumerate(paths) if path in wanted or path.startswith(nested)]
        return [
            (group.num_rows, sum(_decoded_bytes(group.column(leaf)) for leaf in leaves))
            for group in map(footer.row_group, range(footer.num_row_groups))
        ]


def _footer(file: IO[bytes]) -> Any:
    from pyarrow import parquet

    try:
        return parquet.read_metadata(file)
    finally:
        file.seek(0)  # Polars reads from where the file stands.


def _has_foreign_column(footer: Any) -> bool:
    """Tell whether pyarrow must read the file. It gives Parquet's intervals as their 12 bytes."""
    has_interval = any(footer.schema.column(leaf).converted_type == "INTERVAL" for leaf in range(footer.num_columns))
    return has_interval or any(map(is_foreign, footer.schema.to_arrow_schema().types))


def _decoded_bytes(chunk: Any) -> int:
    if chunk.physical_type.endswith("BYTE_ARRAY"):
        return int(VIEW_BYTES * chunk.num_values + chunk.total_uncompressed_size)
    return int(_NUMBER_BYTES * chunk.num_values)


class _ArrowFile:
    """pyarrow reads it, since Polars would map it, and a mapped file that is cut short kills the process."""

    def __init__(self, name: str, file: IO[bytes], room: Room) -> None:
        from pyarrow import ipc

        weakref.finalize(self, file.close)
        self._name, self._file, self._room = name, file, room
        self._lock = threading.Lock()
        self.schema = schema_of(ipc.open_file(file).schema)

    def tasks(self, wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        from pyarrow import dataset, ipc

        fields = [position for position, name in enumerate(self.schema) if name in wanted]
        reader = ipc.open_file(self._file, options=ipc.IpcReadOptions(included_fields=fields, use_threads=False))
        if not (count := reader.num_record_batches):
            return
        stored = os.fstat(self._file.fileno()).st_size // count
        # The footer does not say how far a batch is compressed, so the first one shows it.
        rows = dataset.IpcFileFormat().make_fragment(self._file).count_rows()
        self._require_room(max(stored, _NUMBER_BYTES * len(fields) * rows // count), count)
        first = self._read(reader, [0])
        self._require_room(size := max(stored, bytes_held(first)), count)
        if size > DECODED_PER_BYTE * batch_bytes:
            frames = (self._read(reader, [number]) if number else first for number in range(count))
            yield from pieces_in_turn(self._name, frames, batch_bytes)
            return
        numbers = runs(range(count), lambda _: size, DECODED_PER_BYTE * batch_bytes)
        yield from relay((partial(self._read, reader, run) for run in numbers), self._numbered, 1)

    def _require_room(self, size: int, count: int) -> None:
        _require_room_for_batches(self._name, min(count + 1, _GROUPS_AT_ONCE) * size, self._room)

    def _read(self, reader: Any, numbers: list[int]) -> pl.DataFrame:
        with self._lock:
            batches = [reader.get_batch(number) for number in numbers]
        return pl.concat(map(from_arrow, batches))

    def _numbered(self, frame: pl.DataFrame, first: int) -> tuple[Batch, int]:
        return placed(frame, self._name, first), first + frame.height
