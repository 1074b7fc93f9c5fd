"""What a step needs from the passes before it. A job's reading, summing and keeping follow from its steps' needs."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace


@dataclass(frozen=True)
class Needs:
    roles: frozenset[str] = frozenset()  # columns that the input must have
    columns: frozenset[str] = frozenset()  # further columns of the test rows, by the name that the user gave
    names: frozenset[str] = frozenset()  # roles whose text ids may be shown
    user_sums: bool = False
    item_sums: bool = False
    training_rows: bool = False
    kept_times: bool = False  # whether times outlast the labelling of a batch
    row_numbers: bool = False
    frames: bool = False  # the checked frames, to write them out or hand them to a user's model
    shard_bytes: int = 0  # working memory for each row of a shard

    @classmethod
    def reading(cls, *roles: str) -> Needs:
        return cls(frozenset(roles))

    @classmethod
    def naming(cls, *roles: str) -> Needs:
        return cls(names=frozenset(roles))

    def __or__(self, other: Needs) -> Needs:
        """Steps take turns on a shard, so the working memory is that of the hungriest."""
        both = {entry.name: getattr(self, entry.name) | getattr(other, entry.name) for entry in fields(self)}
        return replace(Needs(**both), shard_bytes=max(self.shard_bytes, other.shard_bytes))
