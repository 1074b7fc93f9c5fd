"""The tables in docs/performance.md and the README: the cases that a user would care about, without our targets."""

from benchmarks.case import NO_BUDGET, OURS
from benchmarks.data import short
from benchmarks.sides import ROOT
from benchmarks.units import TIE, duration, figure, size

# By case: what it is called on the page.
HEADLINES = {
    "evaluate-100k": "`evaluate`, four models, CSV",
    "evaluate-10M": "`evaluate`, four models, CSV",
    "evaluate-25M": "`evaluate`, four models, CSV",
    "evaluate-100M": "`evaluate`, four models, CSV",
    "evaluate-parquet-random-split-100M": "`evaluate`, four models, Parquet",
    "evaluate-parquet-hash-split-100M": "`evaluate --split hash`, Parquet",
    "evaluate-parquet-time-split-100M": "`evaluate --split time`, Parquet",
    "evaluate-default-models-10M": "`evaluate`, the default models, CSV",
    "evaluate-text-ids-10M": "`evaluate`, text ids, CSV",
    "bias-5-folds-1M": "`evaluate`, five folds of `bias`",
    "backtest-25M": "`evaluate`, eight windows, CSV",
    "split-10M": "`split`, CSV to Parquet",
    "score-1M": "`score`, shuffled",
    "score-25M": "`score`, shuffled",
    "score-100M": "`score`, shuffled",
    "score-in-order-25M": "`score`, in the truth's order",
    "score-text-ids-10M": "`score`, text ids",
    "budget-score-100M": "`score --memory 2GB`",
    "rank-1M": "`rank`",
    "rank-100M": "`rank`",
    "rank-popular-10M": "`rank --train --model popular`",
    "describe-25M": "`describe`, CSV",
    "describe-parquet-100M": "`describe`, Parquet",
    "Truth-array-1M": "`fe.score(truth, array)`",
    "Truth-shuffled-frame-1M": "`fe.score(truth, frame)`",
    "train_test_split-10M": "`fe.train_test_split`",
    "UserMean-10M": "`fe.UserMean`, fit and predict",
    "root_mean_squared_error-25M": "`root_mean_squared_error`",
    "confusion_matrix-25M": "`confusion_matrix`",
    "roc_auc_score-25M": "`roc_auc_score`",
}
_IN_README = [
    *("evaluate-100M", "bias-5-folds-1M", "score-1M", "rank-1M", "rank-popular-10M", "roc_auc_score-25M"),
    *("evaluate-parquet-random-split-100M", "score-100M", "rank-100M"),
]
_SCRIPTS = ("Polars", "DuckDB", "NumPy", "a Polars join")


def write_pages(results, machines):
    """Fill both tables from the results, which are by case."""
    header = ["Job", "Rows", "fasteval", "Usual tools", "Fastest tuned script", "Against the fastest", "Peak memory"]
    full = _table(header, [_cells(name, results[name]) for name in HEADLINES if name in results])
    brief = _table(header[:5], [_cells(name, results[name])[:5] for name in _IN_README if name in results])
    _fill(ROOT / "docs" / "performance.md", "\n\n".join([full, *machines]))
    _fill(ROOT / "README.md", brief)


def _cells(name, result):
    peers = sorted(result.peers, key=result.seconds.get)
    times = {side: f"{side} {duration(result.seconds[side])}" for side in peers}
    tools = [times[side] for side in peers if side not in (*_SCRIPTS, NO_BUDGET)]
    script = next((times[side] for side in peers if side in _SCRIPTS), "")
    ratio, rise = result.speedup(), "+" if result.in_process else ""
    if result.fastest == NO_BUDGET:
        verdict = f"{figure(1 / ratio)}× the time of no budget"
    else:
        verdict = f"{figure(ratio)}×" + ("" if ratio >= TIE else ", tie" if ratio > 1 / TIE else ", **loss**")
    memory = f"{rise}{size(result.memory[OURS])} ({rise}{size(result.memory[result.fastest])})"
    ours = duration(result.seconds[OURS])
    return [HEADLINES[name], short(result.rows), ours, ", ".join(tools), script, verdict, memory]


def _table(header, rows):
    rule = ["--:" if title in ("Rows", "fasteval") else "---" for title in header]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def _fill(page, text):
    before, opening, rest = page.read_text("utf-8").partition("<!-- table -->")
    page.write_text("\n\n".join([before + opening, text, rest[rest.index("<!-- /table -->") :]]), "utf-8")
