"""Five folds of `bias`, in NumPy and in Surprise. Each imports its own libraries, to pay for no others."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.peers import formulas

FOLDS = 5


def with_numpy(path, ids, scale):
    """Polars parses, because NumPy's own reader would take longer than the fit."""
    from benchmarks.peers.polars_evaluate import while_shuffling
    from benchmarks.peers.polars_plans import scan

    (ratings,), order = while_shuffling(scan(path, ids).drop("timestamp"), shuffle=formulas.permutation)
    user, item = (ratings[key].to_numpy().astype(np.intp) for key in ("userId", "movieId"))
    rating, prediction = ratings["rating"].to_numpy(), np.empty(len(order))

    def predict(rows):
        is_test = np.zeros(len(order), bool)
        is_test[rows] = True
        prediction[is_test] = formulas.bias_predictions(user, item, rating, is_test)

    # Gathers and most of `bincount` release the GIL, so folds gain from threads.
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(predict, np.array_split(order, FOLDS)))
    return {"models": [formulas.array_figures("bias", formulas.Scale(*scale), user, rating, prediction)]}


def with_surprise(path, ids, scale):
    """Surprise's own `KFold` shuffles as scikit-learn's does, so the folds are the same."""
    from surprise import BaselineOnly, Dataset, Reader
    from surprise.model_selection import KFold

    reader = Reader(line_format="user item rating timestamp", sep=",", skip_lines=1, rating_scale=scale[:2])
    rows = []
    for train, test in KFold(FOLDS, random_state=formulas.SEED).split(Dataset.load_from_file(path, reader)):
        model = BaselineOnly(verbose=False).fit(train)
        rows += [(int(row.uid), row.r_ui, row.est) for row in model.test(test)]
    user, truth, prediction = np.array(rows).T
    figures = formulas.array_figures("bias", formulas.Scale(*scale), user.astype(int), truth, prediction)
    return {"models": [figures]}
