"""What a case is: sides to time, and the targets that their times are held to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from benchmarks.data import short

OURS = "fasteval"
# Our own runs under easier conditions, where they stand in for a peer.
NO_BUDGET, WARM_CACHE = "no budget", "a warm cache"
# Sides that do another job, and so are never peers: the floor under a CSV case, and our job as a library call.
PARSER, CALLING_THREAD = "the parser alone", "the calling thread"
ROW_LIMITS = {"tiny": 20_000, "small": 1_000_000, "full": 10**9}


@dataclass(frozen=True)
class Result:
    """Each side's median seconds and highest memory, by name. The peers are those that did the same job."""

    name: str
    rows: int
    seconds: dict
    memory: dict
    peers: list
    in_process: bool
    calling_share: float | None = None  # Of our CPU time, the share on the thread that called the library.
    spilled: int | None = None  # The bytes that we wrote, in a case with a temp folder.
    needs: str | None = None  # The budget that we asked for, in a case that we refused.

    @property
    def fastest(self):
        return min(self.peers, key=self.seconds.get, default=None)

    def speedup(self, side=None):
        return self.seconds[side or self.fastest] / self.seconds[OURS]

    @property
    def memory_ratio(self):
        return self.memory[OURS] / self.memory[self.fastest]


@dataclass(frozen=True)
class Target:
    text: str
    holds: Callable[[Result], bool]


def faster(times, side=None):
    return Target(f"{times:g}× {side or 'the fastest'}", lambda result: result.speedup(side) >= times)


def within(times, side):
    return Target(f"within {times:g}× of {side}", lambda result: result.speedup(side) * times >= 1)


def memory_within(share):
    return Target(f"{share:g}× the memory", lambda result: result.memory_ratio <= share)


def under_bytes(limit):
    return Target(f"under {limit / 1e9:g} GB", lambda result: result.memory[OURS] < limit)


def under_seconds(limit, beyond=None):
    def holds(result):
        return result.seconds[OURS] - result.seconds.get(beyond, 0) <= limit

    return Target(f"under {limit:g} s" + (f" more than {beyond}" if beyond else ""), holds)


NOT_SLOWER = Target("not slower", lambda result: result.speedup() >= 1)
NO_MORE_MEMORY = Target("no more memory", lambda result: result.memory_ratio <= 1)
FREE_CALLER = Target("under 5% on the calling thread", lambda result: result.calling_share < 0.05)
UNDER_2GB = under_bytes(2e9)


@dataclass(frozen=True)
class Case:
    """`sides` takes a `Dump` and returns our side and the others, by name."""

    title: str
    rows: int
    sides: Callable
    targets: Sequence[Target] = ()
    shape: str = "plain"
    # Sides that are timed for a target, but do another job: they give no ratio, and no answer to check.
    yardsticks: Sequence[str] = ()
    # Too long for a routine run: left out unless -k or --all asks for it.
    on_request: bool = False
    takes_own_dump: bool = False
    rounds: int | None = None

    @property
    def name(self):
        return f"{self.title}-{short(self.rows)}" if self.rows else self.title


def at_size(cases, size, own_rows=None):
    """The cases cut down to `size`, or fitted to someone's own dump. A target holds only at its own size."""
    chosen = {}
    for case in cases:
        if own_rows and not case.takes_own_dump:
            continue
        rows = own_rows or min(case.rows, ROW_LIMITS[size])
        fitted = case if rows == case.rows and not own_rows else replace(case, rows=rows, targets=())
        chosen.setdefault(fitted.name, fitted)
    return list(chosen.values())
