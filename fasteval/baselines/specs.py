"""From what the user asked for, such as `bias:epochs=1` or an object of their own, to named models."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import polars as pl

from fasteval.baselines.base import Baseline
from fasteval.baselines.bias import Bias
from fasteval.baselines.simple import Constant, GlobalMean, ItemMean, Normal, Random, UserMean
from fasteval.errors import UsageError
from fasteval.io.request import listed
from fasteval.metrics.survey import Spread

DEFAULT_MODELS = ("random", "global-mean", "user-mean", "item-mean", "bias")
_SPECS = "constant:X, global-mean, user-mean, item-mean, bias, bias:epochs=10,user=15,item=10, random, normal"


class Model(Protocol):
    """A user's own model. docs/library.md says what it gets and may return."""

    def fit(self, train: pl.LazyFrame) -> Any: ...

    def predict(self, test: pl.LazyFrame) -> Any: ...


Models = str | Model | Sequence[str | Model] | Mapping[str, str | Model]


def named_models(models: Models | None, seed: int) -> dict[str, Any]:
    entries: list[Any] = listed(models)
    pairs = list(models.items()) if isinstance(models, Mapping) else [(name_of(entry), entry) for entry in entries]
    named: dict[str, Any] = {}
    for name, model in pairs:
        if name in named:
            raise UsageError(f'Two models are called "{name}". Give each once, or name them in a dict.')
        if isinstance(model, str):
            model = _parsed(model, seed)
        elif isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise UsageError(f"A model is a name or an object with fit(train) and predict(test), not {model!r}.")
        named[name] = copy.copy(model) if isinstance(model, Baseline) else model
    return named


def extremes(spread: Spread) -> dict[str, Baseline]:
    """Make the two constants that open the default list."""
    return {model.name: model for model in (Constant(spread.low), Constant(spread.high))}


def name_of(model: Any) -> str:
    return model if isinstance(model, str) else str(getattr(model, "name", type(model).__name__))


def _parsed(spec: str, seed: int) -> Baseline:
    kind, colon, arguments = spec.partition(":")
    drawn = {"random": Random, "normal": Normal}
    plain = {model.name: model for model in (GlobalMean(), UserMean(), ItemMean(), Bias())}
    if kind in plain | drawn and not colon:
        return plain[kind] if kind in plain else drawn[kind](seed)
    try:
        if kind == "constant":
            return Constant(float(arguments))
        if kind in drawn:
            return drawn[kind](int(arguments.removeprefix("seed=")))
        if kind == "bias":
            settings = dict(setting.replace(" ", "").split("=") for setting in arguments.split(","))
            numbers: dict[str, Any] = {name: float(value) for name, value in settings.items()}
            return Bias(**numbers | {"epochs": int(settings.get("epochs", 10))})
    except UsageError:
        raise
    except (TypeError, ValueError):
        pass
    raise UsageError(f'"{spec}" is not a model. The models are: {_SPECS}.')
