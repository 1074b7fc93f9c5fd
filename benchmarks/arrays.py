"""The sides of the `fasteval.metrics` cases: calls on arrays that are already in memory."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl

from benchmarks.case import OURS
from benchmarks.peers import formulas
from benchmarks.peers.polars_plans import cell, collect
from benchmarks.sides import Call
from fasteval import metrics
from fasteval.kernels.threads import thread_count

CLASSES = 10
ERROR_METRICS = {
    "mean_squared_error": {},
    "root_mean_squared_error": {},
    "mean_absolute_error": {},
    "max_error": {},
    "r2_score": {},
    "explained_variance_score": {},
}
_AVERAGED = {"average": "weighted", "zero_division": 0}
CLASS_METRICS = {
    "confusion_matrix": {},
    "accuracy_score": {},
    "balanced_accuracy_score": {},
    "precision_score": _AVERAGED,
    "recall_score": _AVERAGED,
    "f1_score": _AVERAGED,
    "fbeta_score": {"beta": 2, **_AVERAGED},
    "precision_recall_fscore_support": {"zero_division": 0},
    "classification_report": {"zero_division": 0},
    "cohen_kappa_score": {"weights": "quadratic"},
    "matthews_corrcoef": {},
}
LIKE_METRICS = {"roc_auc_score": {}, "average_precision_score": {}, "log_loss": {}, "brier_score_loss": {}}
OPTIONS = ERROR_METRICS | CLASS_METRICS | LIKE_METRICS
_TRUTH, _PREDICTION = pl.col("truth"), pl.col("prediction")
_BLOCK = 8192  # Blocks keep NumPy's temporary arrays in the processor's cache.


def _arrays(dump, labels=False):
    """Half stars and raw predictions, or the classes of both."""
    random, scale = np.random.default_rng(0), formulas.Scale(*dump.scale)
    truth = random.integers(1, CLASSES + 1, dump.rows) / 2
    prediction = truth + random.normal(0, 0.8, dump.rows)
    return (scale.classes(truth), scale.classes(prediction)) if labels else (truth, prediction)


def _likes(dump):
    """Whether each row is liked, as 0 or 1, and a probability of that, with hardly any ties."""
    truth, prediction = _arrays(dump)
    return (truth >= 3.5).astype(np.int64), 1 / (1 + np.exp(3.25 - prediction))


def _calls(functions, truth, prediction):
    """Short calls are repeated, so that the clock's own cost does not show."""
    repeats = max(1, min(100, 500_000 // len(truth)))
    return {name: Call(partial(call, truth, prediction), repeats=repeats) for name, call in functions.items()}


def _drop_ins(name):
    import sklearn.metrics

    libraries = {OURS: metrics, "scikit-learn": sklearn.metrics}
    return {side: partial(getattr(library, name), **OPTIONS[name]) for side, library in libraries.items()}


def _blocks(truth, prediction, size=_BLOCK):
    return ((truth[at : at + size], prediction[at : at + size]) for at in range(0, len(truth), size))


def _plan(truth, prediction):
    return pl.LazyFrame({"truth": truth, "prediction": prediction})


def _matrix(cells):
    return np.bincount(cells["cell"], cells["len"], CLASSES**2).reshape(CLASSES, CLASSES)


def beside_scikit_learn(dump, name):
    columns = _likes(dump) if name in LIKE_METRICS else _arrays(dump, labels=name in CLASS_METRICS)
    return _calls(_drop_ins(name), *columns)


def auc(dump):
    import rapidstats.metrics

    return _calls(_drop_ins("roc_auc_score") | {"rapidstats": rapidstats.metrics.roc_auc}, *_likes(dump))


def _read_once(truth, prediction):
    """The floor that memory bandwidth sets: every core takes the maximum of its part of both arrays."""
    parts = _blocks(truth.view(np.int64), prediction.view(np.int64), math.ceil(len(truth) / thread_count()))
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(lambda pair: [part.max() for part in pair], parts))


def rmse(dump, yardstick=False):
    import rapidstats.metrics

    def with_numpy(truth, prediction):
        errors = (guess - known for known, guess in _blocks(truth, prediction))
        return math.sqrt(sum(error @ error for error in errors) / len(truth))

    def with_polars(truth, prediction):
        return collect(_plan(truth, prediction).select(((_PREDICTION - _TRUTH) ** 2).mean().sqrt()))[0].item()

    peers = {
        "NumPy": with_numpy,
        "Polars": with_polars,
        "rapidstats": rapidstats.metrics.root_mean_squared_error,
    }
    floor = {"one read": _read_once} if yardstick else {}
    return _calls(_drop_ins("root_mean_squared_error") | peers | floor, *_arrays(dump))


def confusion(dump):
    def with_numpy(truth, prediction):
        cells = (known * CLASSES + guess for known, guess in _blocks(truth, prediction, 4 * _BLOCK))
        return sum(np.bincount(block, minlength=CLASSES**2) for block in cells).reshape(CLASSES, CLASSES)

    def with_polars(truth, prediction):
        return _matrix(*collect(_plan(truth, prediction).group_by(cell=_TRUTH * CLASSES + _PREDICTION).len()))

    peers = {"NumPy": with_numpy, "Polars": with_polars}
    return _calls(_drop_ins("confusion_matrix") | peers, *_arrays(dump, labels=True))


def tally(dump):
    """Errors and the confusion matrix together, from raw predictions."""
    scale = formulas.Scale(*dump.scale)

    def ours(truth, prediction):
        tally = metrics.Tally(dump.scale).update(truth, prediction)
        return tally.mse, tally.mae, tally.confusion

    def with_numpy(truth, prediction):
        squares = absolute = matrix = 0
        for known, guess in _blocks(truth, prediction):
            error = guess - known
            squares += error @ error
            absolute += np.abs(error).sum()
            matrix += np.bincount(scale.classes(known) * CLASSES + scale.classes(guess), minlength=CLASSES**2)
        return squares / len(truth), absolute / len(truth), matrix.reshape(CLASSES, CLASSES)

    def with_polars(truth, prediction):
        plan, error = _plan(truth, prediction), _PREDICTION - _TRUTH
        errors, cells = collect(
            plan.select(mse=(error**2).mean(), mae=error.abs().mean()),
            plan.group_by(cell(_TRUTH, _PREDICTION, scale)).len(),
        )
        return *errors.row(0), _matrix(cells)

    return _calls({OURS: ours, "NumPy": with_numpy, "Polars": with_polars}, *_arrays(dump))
