"""The scores that follow from confusion counts. One that the counts leave undefined is NaN."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.errors import UsageError

AVERAGES = ("weighted", "macro", "micro")
# Each of these scores is the F-score with that beta.
BETAS = {"precision": 0.0, "recall": math.inf, "f1": 1.0}


def require_choice(name: str, value: Any, allowed: tuple[str | None, ...]) -> None:
    if not (value is None or isinstance(value, str)) or value not in allowed:
        raise UsageError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")


def ratio(above: Any, below: Any, undefined: float = math.nan) -> NDArray[np.float64]:
    quotient = np.full(np.shape(above), undefined, np.float64)
    np.divide(above, below, out=quotient, where=below != 0)
    return quotient


@dataclass(frozen=True)
class Margins:
    """For each class, the rows that are right, that belong to it, and that are predicted as it."""

    right: NDArray[Any]
    support: NDArray[Any]
    predicted: NDArray[Any]

    @classmethod
    def of(cls, matrix: NDArray[Any]) -> Margins:
        return cls(matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0))

    def select(self, positions: list[int]) -> Margins:
        """Give the classes at these positions, where −1 stands for a class without rows."""
        padded = np.zeros((3, len(self.right) + 1))
        padded[:, :-1] = self._sides
        return Margins(*padded.take(positions, axis=1))

    @property
    def _sides(self) -> tuple[NDArray[Any], ...]:
        return self.right, self.support, self.predicted

    @property
    def accuracy(self) -> float:
        total = float(self.support.sum())
        return float(self.right.sum()) / total if total else math.nan

    def balanced_accuracy(self, adjusted: bool = False) -> float:
        recalls = self.score(BETAS["recall"], None, math.nan)[self.support != 0]
        if not (classes := len(recalls)):
            return math.nan
        chance = 1 / classes if adjusted else 0.0
        gain = float(recalls.sum()) / classes - chance
        # With one class, guessing cannot be beaten: NaN if every row is right, and otherwise −inf.
        return gain / (1 - chance) if chance < 1 else gain * math.inf

    @property
    def matthews(self) -> float:
        """Give the Matthews correlation, which is zero when either side has only one class."""
        # In floats, because the square of a few billion rows is past int64.
        support, predicted = self.support.astype(np.float64), self.predicted.astype(np.float64)
        spread = (support @ (support.sum() - support)) * (predicted @ (predicted.sum() - predicted))
        agreement = float(self.right.sum()) * support.sum() - support @ predicted
        return float(agreement / math.sqrt(spread)) if spread > 0 else 0.0

    def fraction(self, beta: float, average: str | None) -> tuple[NDArray[Any], NDArray[Any]]:
        """Give the numerators and denominators of F-beta, which is precision at 0 and recall at infinity."""
        if not (isinstance(beta, float | int | np.number) and beta >= 0):
            raise UsageError(f"beta must be a number from 0 up, not {beta!r}.")
        right, support, predicted = (
            [side.sum(keepdims=True) for side in self._sides] if average == "micro" else self._sides
        )
        if beta in (0, math.inf):
            return right, support if beta else predicted
        return (1.0 + beta * beta) * right, float(beta * beta) * support + predicted

    def score(self, beta: float, average: str | None, undefined: float = 0.0) -> Any:
        """Give F-beta by class or averaged. Classes count as `undefined` where it is; NaN leaves them out."""
        scores = ratio(*self.fraction(beta, average), undefined)
        if average is None:
            return scores
        support = self.support
        if math.isnan(undefined):
            defined = ~np.isnan(scores)
            scores, support = scores[defined], support[defined] if average == "weighted" else support
        if average == "weighted" and (total := support.sum()):
            return float(scores @ support / total)
        return float(scores.sum()) / len(scores) if len(scores) else math.nan


def kappa(matrix: NDArray[Any], weights: str | None) -> float:
    """Give Cohen's kappa. The distance between two classes is that of their positions in the matrix."""
    require_choice("weights", weights, (None, "linear", "quadratic"))
    positions = np.arange(len(matrix), dtype=np.float64)
    distances = np.abs(positions[:, None] - positions)
    costs = np.sign(distances) if weights is None else distances
    if weights == "quadratic":
        costs = distances**2
    support = matrix.sum(axis=1)
    by_chance = float(support @ costs @ matrix.sum(axis=0))
    return 1 - float(np.vdot(costs, matrix)) * float(support.sum()) / by_chance if by_chance else math.nan
