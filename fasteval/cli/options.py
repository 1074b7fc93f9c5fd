"""Every option of the command, once. A command lists the ones it takes by name."""

from __future__ import annotations

from typing import Any, NamedTuple


class Option(NamedTuple):
    kind: Any
    metavar: str | None
    help: str
    flag: str | None = None


def _column(role: str) -> Option:
    return Option(str, "COLUMN", f"The {role} column, by name or by position from 1.")


# Defaults are the library's: an option that is not given is not passed on.
OPTIONS = {
    "models": Option(
        list[str],
        "SPEC",
        "A baseline: constant:X, global-mean, user-mean, item-mean, bias, bias:epochs=10,user=15,item=10, "
        "random or normal. Repeat for several.",
        "--model",
    ),
    "test": Option(list[str], "FILE", "Test on these ratings, and train on all of RATINGS."),
    "train": Option(list[str], "FILE", "The ratings that the models were trained on."),
    "split": Option(str, "KIND", "random (default), kfold, hash, time or last."),
    "test_size": Option(float, "SHARE", "The share of rows to test on (default 0.1)."),
    "seed": Option(int, "N", "Seeds all that is random, and tie-breaks (default 42)."),
    "folds": Option(int, "N", "For --split kfold (default 5)."),
    "at": Option(str, "DATE", "For --split time: test on ratings from this time on."),
    "last": Option(int, "N", "For --split last: test on each user's latest N (default 1)."),
    "audit": Option(bool, None, "Count test pairs that are in training, and training rows after the first test."),
    "top": Option(int, "N", "Score only each user's N highest predictions."),
    "top_overall": Option(int, "N", "Score only the N highest predictions of all."),
    "missing": Option(str, "RULE", "For rows without a prediction: error (default), drop or fill."),
    "on": Option(str, "COLUMNS", "Match on these (default user,item), such as user,item,timestamp."),
    "k": Option(list[int], "N", "Score the top N of each list (default 10). Repeat for several.", "-k"),
    "gain": Option(str, "KIND", "NDCG's gain for a relevant item: binary (default) or rating."),
    "scale": Option(str, "LOW:HIGH:STEP", "The rating scale, such as 0.5:5:0.5 (default: from the ratings)."),
    "like": Option(float, "RATING", "A rating of at least this counts as liked, or relevant."),
    "average": Option(str, "KIND", "For precision, recall and F1: weighted (default), macro or micro."),
    "by": Option(list[str], "SLICE", "Slice by user-activity, item-popularity, rating, month or a column."),
    "require": Option(list[str], "CONDITION", "Exit with 1 unless this holds: 'rmse<=0.9' or 'svd:rmse<=0.9'."),
    "against": Option(str, "FILE", "Exit with 1 if a model is worse than in this saved --json report."),
    "tolerance": Option(float, "X", "How much worse --against allows (default 0)."),
    "items": Option(str, "FILE", "A table of items and their titles."),
    "save_predictions": Option(str, "FILE", "Write the test rows with each model's prediction and error."),
    "report": Option(str, "FILE", "Write a self-contained HTML page."),
    "out": Option(str, "FOLDER", "Where to write the files (required)."),
    "format": Option(str, "KIND", "parquet (default) or csv."),
    "json": Option(bool, None, "Print one JSON document."),
    "markdown": Option(bool, None, "Print Markdown, as for a pull request."),
    "force": Option(bool, None, "Replace output files that exist."),
    "user": _column("user"),
    "item": _column("item"),
    "rating": _column("rating"),
    "timestamp": _column("time"),
    "prediction": Option(list[str], "COLUMN", "A prediction column, by name or position. Repeat for several."),
    "model_column": Option(
        str, "COLUMN", "The column that names each row's model, where several are stacked in one table."
    ),
    "score": _column("score (highest first)"),
    "rank": _column("rank (lowest first)"),
    "separator": Option(str, "MARK", "Between fields, such as ';', '::' or tab."),
    "encoding": Option(str, "NAME", "Of text files (default utf-8)."),
    "unrated": Option(list[str], "VALUE", 'A code that means "not rated", such as 0 or -1. Repeat for several.'),
    "date_format": Option(str, "FORMAT", "How dates are spelt, such as %d/%m/%Y."),
    "memory": Option(str, "SIZE", "The memory budget, such as 2GB (default: half of what is available)."),
    "temp_dir": Option(str, "FOLDER", "Where rows go that do not fit in memory."),
    "rows": Option(int, "N", "How many ratings (required)."),
    "users": Option(int, "N", "How many users (default: in MovieLens's proportion)."),
    "item_count": Option(int, "N", "How many items (default: in MovieLens's proportion).", "--items"),
    "ids": Option(str, "KIND", "integer (default) or text."),
    "order": Option(str, "KIND", "grouped by user (default) or shuffled."),
}
