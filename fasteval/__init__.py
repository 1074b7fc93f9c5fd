"""Score rating predictions fast, with every row accounted for.

Names load on first use, so that `fasteval.metrics` and `fasteval --help` do not wait for Polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fasteval.version import __version__ as __version__

if TYPE_CHECKING:
    from fasteval.baselines.bias import Bias as Bias
    from fasteval.baselines.simple import Constant as Constant
    from fasteval.baselines.simple import GlobalMean as GlobalMean
    from fasteval.baselines.simple import ItemMean as ItemMean
    from fasteval.baselines.simple import Normal as Normal
    from fasteval.baselines.simple import Random as Random
    from fasteval.baselines.simple import UserMean as UserMean
    from fasteval.errors import FastevalError as FastevalError
    from fasteval.errors import InputError as InputError
    from fasteval.errors import LimitError as LimitError
    from fasteval.errors import OutputError as OutputError
    from fasteval.errors import UsageError as UsageError
    from fasteval.io.ranked import ranked as ranked
    from fasteval.jobs.describe import describe as describe
    from fasteval.jobs.evaluate import evaluate as evaluate
    from fasteval.jobs.frames import item_stats as item_stats
    from fasteval.jobs.frames import kfold as kfold
    from fasteval.jobs.frames import scan_ratings as scan_ratings
    from fasteval.jobs.frames import top_n as top_n
    from fasteval.jobs.frames import train_test_split as train_test_split
    from fasteval.jobs.frames import user_stats as user_stats
    from fasteval.jobs.generate import demo as demo
    from fasteval.jobs.generate import generate as generate
    from fasteval.jobs.rank import rank as rank
    from fasteval.jobs.score import score as score
    from fasteval.jobs.split import split as split
    from fasteval.jobs.trend import trend as trend
    from fasteval.metrics.tally import Tally as Tally
    from fasteval.report.result import Report as Report
    from fasteval.scale import RatingScale as RatingScale
    from fasteval.truth import Truth as Truth

_MODULES = {
    "baselines.bias": "Bias",
    "baselines.simple": "Constant GlobalMean ItemMean Normal Random UserMean",
    "errors": "FastevalError InputError LimitError OutputError UsageError",
    "io.ranked": "ranked",
    "jobs.describe": "describe",
    "jobs.evaluate": "evaluate",
    "jobs.frames": "item_stats kfold scan_ratings top_n train_test_split user_stats",
    "jobs.generate": "demo generate",
    "jobs.rank": "rank",
    "jobs.score": "score",
    "jobs.split": "split",
    "jobs.trend": "trend",
    "metrics.tally": "Tally",
    "report.result": "Report",
    "scale": "RatingScale",
    "truth": "Truth",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

if not TYPE_CHECKING:  # A type checker would take `__getattr__` to mean that any name exists.
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name == "metrics":
            return import_module("fasteval.metrics")
        if name not in _HOMES:
            raise AttributeError(f"module 'fasteval' has no attribute {name!r}")
        return getattr(import_module(f"fasteval.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "metrics"]
