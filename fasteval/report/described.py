"""The answer that a report of `describe` opens with."""

from typing import cast

from fasteval.report.blocks import Answer
from fasteval.report.document import Document
from fasteval.report.wording import UNDEFINED, error, figure, percent
from fasteval.text import plural


def described(document: Document) -> Answer:
    return _log_answer(document) if is_log(document) else _rated_answer(document)


def is_log(document: Document) -> bool:
    return document["mean"] is None


def amount(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:,.1f}".removesuffix(".0")


def _log_answer(document: Document) -> Answer:
    rows, users = cast(int, document["rows"]), cast(int, document["users"])
    return Answer(
        f"{plural(rows, 'interaction')} by {plural(users, 'user')} with {plural(document['items'], 'item')}",
        ["This is a log without ratings. Divide it with split, and judge top-N lists with rank."],
        [
            (amount(document["ratings_per_user"]["median"]), "interactions of the median user"),
            (amount(document["ratings_per_item"]["median"]), "interactions with the median item"),
            (percent(document["single_rating_share"]), "of users have one interaction"),
        ],
    )


def _rated_answer(document: Document) -> Answer:
    held_out = document["leave_one_out"]
    overall, own = held_out["global-mean"], held_out["user-mean"]
    if overall is None or own is None:
        sentence = "There are too few ratings to say whether a user's own mean beats the global mean."
    elif held_out["better"] == "user-mean":
        sentence = (
            "A user's own mean predicts better than the global mean: "
            f"leave-one-out RMSE {error(own)} against {error(overall)}."
        )
    elif held_out["better"] == "global-mean":
        sentence = (
            "The global mean predicts better than a user's own mean: "
            f"leave-one-out RMSE {error(overall)} against {error(own)}."
        )
    else:
        sentence = f"A user's own mean and the global mean tie, with leave-one-out RMSE {error(own)}."
    ratings, users = cast(int, document["rows"]), cast(int, document["users"])
    return Answer(
        f"{plural(ratings, 'rating')} by {plural(users, 'user')} of {plural(document['items'], 'item')}",
        [sentence],
        [
            (figure(document["mean"]), "mean rating"),
            (figure(document["std"]), "deviation of all ratings"),
            (figure(document["mean_user_std"]), "mean of users' own deviations"),
            (percent(document["single_rating_share"]), "of users have one rating"),
        ],
    )
