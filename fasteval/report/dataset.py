"""What `describe` found in a dump of ratings, or in a log without them."""

from collections.abc import Iterator
from typing import Final

from fasteval.report.blocks import Block, Facts, Histogram, Section, Table
from fasteval.report.described import amount, is_log
from fasteval.report.document import Bin, Document
from fasteval.report.mistakes import by_item
from fasteval.report.wording import count, error, figure, levels, percent
from fasteval.text import plural


def sections(document: Document) -> Iterator[Section]:
    if is_log(document):
        yield Section("Interactions", [Facts(_coverage(document))])
    else:
        yield _ratings(document)
        yield _deviations(document)
    yield _activity(document)
    if items := document.get("top_items"):
        columns = {_unit(document): [count(item["n"]) for item in items]}
        if not is_log(document):
            columns["mean"] = [figure(item["mean"]) for item in items]
        yield Section("Most popular items" if is_log(document) else "Most rated items", [by_item(items, columns)])


def _unit(document: Document) -> str:
    return "interactions" if is_log(document) else "ratings"


def _coverage(document: Document) -> list[tuple[str, str]]:
    facts = [
        ("Density", f"{percent(document['density'])} of all user and item pairs"),
        ("Repeated pairs", f"{plural(document['repeated_pairs'], 'row')} beyond the first of a pair"),
    ]
    if time := document.get("time"):
        facts.append(("Time", f"{time['first']} to {time['last']}".replace("T", " ").replace("Z", " UTC")))
    return facts


def _ratings(document: Document) -> Section:
    facts = [("Mean", figure(document["mean"])), *_coverage(document)]
    bars = document["histogram"]
    labels, counts = levels([bar["rating"] for bar in bars]), [bar["count"] for bar in bars]
    histogram = Histogram("ratings", "How often each rating is given", "rating", "rows", labels, counts)
    return Section("Ratings", [histogram, Facts(facts)])


def _deviations(document: Document) -> Section:
    held_out = document["leave_one_out"]
    rows = [
        ["standard deviation", error(document["std"]), error(document["mean_user_std"])],
        ["leave-one-out RMSE", error(held_out["global-mean"]), error(held_out["user-mean"])],
    ]
    legend = (
        "The second deviation is the mean of users' own. It leaves out "
        f"{plural(document['single_rating_users'], 'user')} ({percent(document['single_rating_share'])}) "
        "with a single rating. On sparse data the deviations mislead: only the leave-one-out RMSE "
        "says which mean predicts better."
    )
    blocks: list[Block] = [Table(["", "around the global mean", "around a user's mean"], rows, legend)]
    bars = document.get("user_std_histogram") or []
    if any(counts := [bar["count"] for bar in bars]):
        edges = levels([bar[end] for bar in bars for end in ("low", "high")])
        labels = [f"{low}–{high}" for low, high in zip(edges[::2], edges[1::2], strict=True)]
        title = "Users' own standard deviations"
        blocks.insert(0, Histogram("user-std", title, "deviation", "users", labels, counts))
    return Section("The two deviations", blocks)


def _activity(document: Document) -> Section:
    sides = {"user": document["ratings_per_user"], "item": document["ratings_per_item"]}
    keys: Final = ("min", "median", "mean", "max")
    rows = [[f"per {side}", *(amount(spread[key]) for key in keys)] for side, spread in sides.items()]
    histograms = [
        Histogram(
            f"ratings-per-{side}",
            f"{_unit(document).capitalize()} per {side}",
            _unit(document),
            f"{side}s",
            [_span(bar) for bar in spread["histogram"]],
            [bar["count"] for bar in spread["histogram"]],
        )
        for side, spread in sides.items()
    ]
    return Section("Users and items", [*histograms, Table([_unit(document), *keys], rows)])


def _span(bar: Bin) -> str:
    return "–".join(map(amount, sorted({bar["low"], bar["high"]})))
