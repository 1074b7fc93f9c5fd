"""The usual names of columns. Within a role, an earlier tier beats a later one."""

from __future__ import annotations

import re
from functools import lru_cache

from fasteval.io.columns import SAVED_PREFIX

_TIERS = {
    "user": (
        "userid user uid reviewerid customerid custid useridx userindex iduser",
        "users reviewer customer memberid member raterid rater visitorid authorid profileid",
        "username reviewername profilename",
    ),
    "item": (
        "itemid item iid movieid movie parentasin businessid bookid productid animeid filmid jokeid recipeid "
        "trackid songid gameid beerid itemidx itemindex iditem",
        "asin isbn items product book film business anime song track game artistid artist appid imdbid",
    ),
    "rating": (
        "rui actual truth ytrue truerating actualrating groundtruth",
        "rating ratings rate overall stars bookrating starrating userrating reviewscore",
        "score label target relevance grade vote value y",
        "clicked click isclick isclicked response relevant isrelevant rel liked purchased converted",
    ),
    "timestamp": (
        "timestamp unixreviewtime unixtime ts",
        "time date datetime ratedat ratingdate ratingtime",
        "reviewtime reviewdate createdat dateadded",
    ),
    "score": ("score scores prediction predicted predict pred est estimate predictedrating", "rating"),
    "rank": ("rank position ranking",),
    "model": ("model algorithm algo modelname algorithmname recommender", "modelid modelversion method estimator"),
    "title": ("title movietitle booktitle itemtitle", "name titleeng originaltitle"),
}
_RANKS = {
    role: {name: rank for rank, tier in enumerate(tiers) for name in tier.split()} for role, tiers in _TIERS.items()
}
_PREDICTION_WORD = re.compile(r"pred(s|ict(ed|ions?)?)?|est(imated?)?|yhat|ypred|predictedrating|score")
_ABOUT = {"id", "at", "time", "timestamp", "date", "std", "var", "variance", "err", "error"}
_TRUTH = {"true", "truth", "actual"}
_BOOKKEEPING = re.compile(r"|unnamed\d+|index|indexlevel\d+|level\d+|row(id|nr|number)?|c0|x|id|fold|rank|err(or)?")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Give a name without case, spacing, punctuation or RecBole's type suffix."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().casefold())


def rank_for(role: str, name: str) -> int | None:
    return _RANKS[role].get(plain(name))


def roles_of(name: str) -> set[str]:
    roles = {role for role in _RANKS if rank_for(role, name) is not None}
    return roles | {"prediction"} if is_prediction(name) else roles


def is_prediction(name: str) -> bool:
    """Tell a name such as est, Prediction, svd_pred or predicted rating."""
    return not is_bookkeeping(name) and any(map(_PREDICTION_WORD.fullmatch, [plain(name), *_words(name)]))


def is_surely_prediction(name: str) -> bool:
    """Tell whether the whole name says so. A `score`, or a `prediction_count`, could be something else."""
    return name.startswith(SAVED_PREFIX) or (plain(name) != "score" and bool(_PREDICTION_WORD.fullmatch(plain(name))))


def is_bookkeeping(name: str) -> bool:
    """Tell an index, a fold, a copy of the truth, or something said about a prediction, such as its error."""
    if name.startswith(SAVED_PREFIX):
        return False
    words = _words(name)
    is_about = len(words) > 1 and (
        words[-1] in _ABOUT or words[0] in ("error", "is", "was") or not _TRUTH.isdisjoint(words)
    )
    return is_about or bool(_BOOKKEEPING.fullmatch(plain(name)))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
