"""The table of cases. It drives the timings, the checks, the input files and the page of results."""

from functools import partial

from benchmarks import arrays, budgets, commands, frames, truth
from benchmarks.case import (
    FREE_CALLER,
    NO_BUDGET,
    NO_MORE_MEMORY,
    NOT_SLOWER,
    UNDER_2GB,
    WARM_CACHE,
    Case,
    faster,
    memory_within,
    under_bytes,
    under_seconds,
    within,
)
from benchmarks.commands import describe, evaluate, folds, rank, score
from benchmarks.layouts import LAYOUTS

K, M = 10**3, 10**6

_anyones = partial(Case, takes_own_dump=True)
_with_pandas = partial(evaluate, peers=["Polars", "DuckDB", "pandas"])
_NEVER_WORSE = (NOT_SLOWER, NO_MORE_MEMORY)
_IN_BUDGET = (UNDER_2GB, within(2, NO_BUDGET))


def _in_2gb(job):
    return partial(budgets.beside_no_budget, job=job, budget=2e9)


def _straining(title, rows, job, budget, shape="plain"):
    """A job that must stay within its budget, or be refused within it."""
    sides = partial(budgets.beside_no_budget, job=job, budget=budget, may_refuse=True)
    return Case(f"budget-{title}", rows, sides, [under_bytes(budget)], shape, rounds=1)


COMMANDS = [
    _anyones("evaluate", 100 * K, _with_pandas, [faster(1, "pandas")]),
    _anyones("evaluate", 10 * M, evaluate, _NEVER_WORSE),
    _anyones("evaluate", 25 * M, _with_pandas, [faster(2), NO_MORE_MEMORY]),
    _anyones(
        "evaluate",
        100 * M,
        partial(commands.evaluate_with_share, peers=["Polars", "DuckDB", "pandas"]),
        [faster(2), faster(3), faster(10, "pandas"), memory_within(0.5), FREE_CALLER],
    ),
    _anyones("evaluate-library", 10 * M, commands.evaluate_library, [NOT_SLOWER]),
    _anyones("evaluate-default-models", 10 * M, commands.evaluate_default, _NEVER_WORSE),
    *(
        _anyones(f"evaluate-{split}-split", rows, partial(commands.evaluate_split, split=split), _NEVER_WORSE)
        for split in ("hash", "time", "last")
        for rows in (10 * M, 25 * M)
    ),
    *(
        Case(
            f"evaluate-parquet-{split}-split",
            100 * M,
            partial(commands.evaluate_parquet, split=split),
            [faster(times), memory_within(share), FREE_CALLER],
        )
        for split, times, share in (("random", 3, 0.5), ("hash", 2, 0.5), ("time", 2, 0.5), ("last", 2, 1))
    ),
    Case(
        "evaluate-parquet-default-models",
        100 * M,
        commands.evaluate_parquet_default,
        [faster(5), memory_within(0.4), FREE_CALLER],
    ),
    Case("bias-5-folds", 1 * M, partial(folds, peers=["NumPy", "Surprise"]), [faster(25, "Surprise")]),
    Case("bias-5-folds", 25 * M, partial(folds, peers=["NumPy"]), [faster(3)]),
    Case("backtest", 25 * M, partial(commands.backtest, weeks=52), [faster(2)]),
    # The windows end with 2012, while users are still joining, and so test about an eighth of the rows.
    Case("backtest-until", 25 * M, partial(commands.backtest, weeks=13, until=1_356_998_400), [faster(2)]),
    _anyones("split", 10 * M, commands.split, [NOT_SLOWER]),
    Case("split", 25 * M, commands.split, [NOT_SLOWER]),
    _anyones("score", 100 * K, score),
    Case("score", 1 * M, commands.score_beside_lenskit),
    Case("score", 10 * M, commands.score_beside_lenskit, [NOT_SLOWER]),
    _anyones("score", 25 * M, score, [NOT_SLOWER, faster(2)]),
    _anyones("score", 100 * M, score, [faster(2), faster(3), memory_within(0.5)]),
    _anyones(
        "score-in-order",
        25 * M,
        partial(score, peers=["Polars"], shuffled=False),
        [NOT_SLOWER, faster(1.25), NO_MORE_MEMORY],
    ),
    _anyones("score-csv", 10 * M, commands.score_csv, [NOT_SLOWER]),
    _anyones("score-on-id", 10 * M, commands.score_on_id, [NOT_SLOWER]),
    _anyones("score-by-month", 10 * M, commands.score_by_month, [NOT_SLOWER]),
    _anyones("score-liked", 10 * M, commands.score_liked, [NOT_SLOWER]),
    Case("score-eight-models", 10 * M, partial(score, models=8), [NOT_SLOWER]),
    Case("rank", 1 * M, commands.rank_beside_libraries),
    Case("rank", 10 * M, commands.rank_beside_libraries, [NOT_SLOWER]),
    Case("rank", 100 * M, rank, [faster(2), faster(3), NO_MORE_MEMORY]),
    Case("rank-popular", 10 * M, commands.rank_with_popular, [faster(10, "RecTools")]),
    Case(
        "rank-nested", 25 * M, commands.rank_nested, [within(1, commands.LONG_TABLE)], yardsticks=[commands.LONG_TABLE]
    ),
    _anyones("describe", 100 * K, describe),
    _anyones("describe", 10 * M, describe, [NOT_SLOWER]),
    _anyones("describe", 25 * M, describe, [NOT_SLOWER]),
    Case("describe-parquet", 100 * M, commands.describe_parquet, [faster(2), NO_MORE_MEMORY]),
    Case("generate", 10 * M, commands.generate),
    Case("demo", 0, partial(commands.alone, argument="demo")),
    Case("help", 0, partial(commands.alone, argument="--help"), [under_seconds(0.2)]),
    Case("first-run", 100 * K, commands.first_run, [under_seconds(5, beyond=WARM_CACHE)], rounds=1),
]

SHAPES = [
    Case("evaluate-shuffled", 10 * M, evaluate, _NEVER_WORSE, "shuffled"),
    Case(
        "evaluate-shuffled",
        25 * M,
        commands.evaluate_with_share,
        [faster(1.5), NO_MORE_MEMORY, FREE_CALLER],
        "shuffled",
    ),
    *(
        Case(f"evaluate-{title}", rows, sides, targets, shape)
        for title, sides, targets, shape in (
            ("text-ids", evaluate, [faster(2), memory_within(0.75)], "text"),
            ("sparse-ids", evaluate, _NEVER_WORSE, "sparse"),
            ("continuous", evaluate, _NEVER_WORSE, "continuous"),
            ("giant-user", evaluate, _NEVER_WORSE, "giant"),
            ("part-files", commands.evaluate_parts, _NEVER_WORSE, "plain"),
        )
        for rows in (10 * M, 25 * M)
    ),
    Case("evaluate-written-dates", 10 * M, commands.evaluate_dates, [NOT_SLOWER]),
    Case("evaluate-pandas-frame", 10 * M, frames.evaluate_pandas, [NOT_SLOWER]),
    Case("score-text-ids", 10 * M, score, [faster(2), memory_within(0.75)], "text"),
    Case("score-sparse-ids", 10 * M, score, [NOT_SLOWER], "sparse"),
    Case("score-giant-user", 10 * M, score, [NOT_SLOWER], "giant"),
]

SCALE = [
    Case("budget-evaluate", 25 * M, _in_2gb(job=budgets.evaluate), _IN_BUDGET),
    Case(
        "budget-evaluate",
        250 * M,
        budgets.growth,
        [*_IN_BUDGET, within(13, "a tenth of the rows")],
        yardsticks=["a tenth of the rows"],
    ),
    Case("budget-score", 100 * M, _in_2gb(job=budgets.score), _IN_BUDGET),
    Case("budget-rank", 100 * M, _in_2gb(job=budgets.rank), _IN_BUDGET),
    Case("budget-split", 100 * M, _in_2gb(job=budgets.split), _IN_BUDGET),
    Case(
        "budget-item-growth",
        10 * M,
        budgets.growth_with_items,
        [within(6.5, budgets.FEWER_ITEMS)],
        "items",
        [budgets.FEWER_ITEMS],
    ),
    _straining("64-threads", 25 * M, budgets.many_threads, 0.9e9),
    _straining("100-models", 1 * M, budgets.many_models, 1e9),
    _straining("split-reviews", 1 * M, budgets.reviews, 1e9),
    _straining("split-304-columns", 200 * K, budgets.wide_rows, 0.7e9),
    _straining("one-user", 10 * M, budgets.one_user, 1e9),
    _straining("bias-many-items", 2 * M, budgets.bias, 0.7e9, "items"),
    _straining("bias-255-folds", 1 * M, budgets.many_folds, 0.7e9),
    _straining("describe-many-items", 10 * M, budgets.describe, 0.7e9, "items"),
    _straining("describe-long-ids", 1 * M, budgets.long_ids, 0.7e9),
    _straining("fine-scale", 1 * M, budgets.fine_scale, 0.7e9),
    _straining("json-array", 3 * M, budgets.json_array, 0.7e9),
    _straining("gzipped-parquet", 25 * M, budgets.gzipped_parquet, 0.7e9),
    Case("billion", 1000 * M, budgets.billion, [UNDER_2GB], on_request=True),
    Case("spark", 10 * M, commands.score_on_spark, on_request=True, rounds=1),
]

READING = [
    Case(
        f"read-{layout}",
        100 * K if layout == "xlsx" else 10 * M,  # A sheet holds a million rows at most.
        partial(frames.read, layout=layout),
        [within(1.5, "Polars")] if layout in ("colons", "gzip", "jsonl") else [],
    )
    for layout in LAYOUTS
]

FRAMES = [
    Case(title, rows, sides, [NOT_SLOWER] if rows == 10 * M and title in ("UserMean", "user_stats") else [])
    for title, sides in {
        "train_test_split": frames.train_test_split,
        "kfold": frames.kfold,
        "UserMean": frames.user_mean,
        "top_n": frames.top_n,
        "user_stats": partial(frames.stats, key="user"),
        "item_stats": partial(frames.stats, key="item"),
        "score-frame": frames.score_frame,
    }.items()
    for rows in (100 * K, 10 * M)
]

TRUTH = [
    Case("Truth-array", 1 * M, truth.with_array, [NOT_SLOWER]),
    Case("Truth-shuffled-frame", 1 * M, truth.with_shuffled_frame, [faster(2)]),
]

_WITH_MORE_PEERS = {"root_mean_squared_error": arrays.rmse, "confusion_matrix": arrays.confusion}

METRICS = [
    *(
        Case(name, rows, _WITH_MORE_PEERS.get(name, partial(arrays.beside_scikit_learn, name=name)), targets)
        for name in arrays.OPTIONS
        for rows, targets in ((100, [faster(10, "scikit-learn")]), (100 * K, []))
    ),
    Case(
        "root_mean_squared_error",
        25 * M,
        partial(arrays.rmse, yardstick=True),
        [NOT_SLOWER, within(1.3, "one read")],
        yardsticks=["one read"],
        rounds=9,
    ),
    Case("confusion_matrix", 25 * M, arrays.confusion, [faster(2, "NumPy"), faster(50, "scikit-learn")]),
    Case("roc_auc_score", 25 * M, arrays.auc, [faster(8, "rapidstats"), faster(25, "scikit-learn")]),
    Case("Tally", 100, arrays.tally),
    Case("Tally", 100 * K, arrays.tally),
    Case("Tally", 25 * M, arrays.tally, [faster(5, "Polars")], rounds=9),
]

GROUPS = {
    "Commands": COMMANDS,
    "Other shapes of data": SHAPES,
    "Memory budget and Spark": SCALE,
    "Reading": READING,
    "Functions on frames": FRAMES,
    "Calls with a `Truth`": TRUTH,
    "Metrics on arrays": METRICS,
}
CASES = [case for group in GROUPS.values() for case in group]
