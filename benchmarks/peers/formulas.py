"""The definitions that peers share, in NumPy. They are written apart from fasteval's, so they check it."""

import math

import numpy as np

SEED = 42
TEST_SIZE = 0.1
# What a pair's hash is for. Each purpose has its own salt.
SPLIT, RANDOM_MODEL, TIES = 0, 1, 3
# SplitMix64's output function: add GOLDEN, then for each round, fold by the shift and multiply.
GOLDEN = 0x9E3779B97F4A7C15
ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
# Student's 97.5% point, as a series in 1 / degrees of freedom.
_STUDENT = (1.959964, 2.372271, 2.822499, 2.555850, 1.589534, 0.757019, 0.517652, -0.040607, 0.172022)


def mix(values):
    values = values + np.uint64(GOLDEN)
    for shift, multiplier in ROUNDS:
        values ^= values >> np.uint64(shift)
        values *= np.uint64(multiplier)
    return values


def salt(purpose):
    return int(mix(mix(np.array([SEED], np.uint64)) ^ np.uint64(purpose))[0])


def held_out(rows):
    return math.ceil(TEST_SIZE * rows)


def permutation(rows):
    """scikit-learn's. Shuffling 32-bit numbers instead would save memory, but takes a quarter longer."""
    return np.random.RandomState(SEED).permutation(rows)


def random_test_rows(rows):
    """A mask of the rows that `train_test_split` holds out."""
    mask = np.zeros(rows, bool)
    mask[permutation(rows)[: held_out(rows)]] = True
    return mask


def fit_bias(user, item, rating, users, items):
    """The mean and biases of Surprise's `BaselineOnly`. Ids are indexes below `users` and `items`.

    The ratings' own sums don't change between epochs, so a sweep is one gather and one `bincount`.
    """
    mean = rating.mean()
    user_count, item_count = np.bincount(user, minlength=users), np.bincount(item, minlength=items)
    user_sum = np.bincount(user, rating, users) - mean * user_count
    item_sum = np.bincount(item, rating, items) - mean * item_count
    user_bias = np.zeros(users)
    for epoch in range(10):
        explained = np.bincount(item, user_bias.take(user), items) if epoch else 0
        item_bias = (item_sum - explained) / (10 + item_count)
        user_bias = (user_sum - np.bincount(user, item_bias.take(item), users)) / (15 + user_count)
    return mean, user_bias, item_bias


def bias_predictions(user, item, rating, is_test):
    train = ~is_test
    known = rating[train]
    mean, user_bias, item_bias = fit_bias(user[train], item[train], known, user.max() + 1, item.max() + 1)
    return (mean + user_bias[user[is_test]] + item_bias[item[is_test]]).clip(known.min(), known.max())


class Scale:
    """A value's class is floor((value - origin) / width), from 0 to size - 1."""

    def __init__(self, low, high, step):
        self.width = step or (high - low) / 10
        self.size = round((high - low) / self.width) + bool(step)
        self.first = low if step else low + self.width / 2
        self.origin = self.first - self.width * (0.5 + 1e-9)
        self.fits_float32 = step in (0.5, 1) and low % 0.5 == 0

    def classes(self, values):
        return ((values - self.origin) / self.width).clip(0, self.size - 1).astype(np.intp)

    def matrix(self, cells, counts):
        """The confusion matrix from counts of truth's class * size + prediction's class."""
        return np.bincount(cells, counts, self.size**2).reshape(self.size, self.size).astype(int)


def effective_count(weights):
    return weights.sum() ** 2 / (weights @ weights)


def model_figures(name, scale, matrix, squares, counts, absolute):
    """A model's part of the report. `squares` and `counts` are each user's, `absolute` is the total."""
    rows, counts = int(counts.sum()), counts.astype(float)
    users = effective_count(counts)
    mse = squares.sum() / rows
    rmse = math.sqrt(mse)
    spread = math.sqrt(users / (users - 1) * np.square(squares - mse * counts).sum()) / rows
    degrees = max(1, min(users - 1, effective_count(counts**2), effective_count(squares**2)))
    student = sum(term / degrees**power for power, term in enumerate(_STUDENT))
    margin = student * spread / (2 * rmse)
    used = np.flatnonzero(matrix.sum(0) + matrix.sum(1))
    return {
        "name": name,
        "n": rows,
        "rmse": rmse,
        "mae": float(absolute) / rows,
        "rmse_interval": [rmse - margin, rmse + margin],
        "labels": (scale.first + used * scale.width).tolist(),
        "confusion": matrix[np.ix_(used, used)].tolist(),
    }


def array_figures(name, scale, user, truth, prediction):
    """`model_figures` of rows whose users are small integers."""
    error = prediction - truth
    counts = np.bincount(user)
    matrix = scale.matrix(scale.classes(truth) * scale.size + scale.classes(prediction), None)
    squares = np.bincount(user, error * error)[counts > 0]
    return model_figures(name, scale, matrix, squares, counts[counts > 0], np.abs(error).sum())


def audit(truth_rows, prediction_rows, joined_rows, unmatched_truth_rows):
    """The counts of a left join. They are exact when no pair is in the truth twice."""
    return {
        "matched": truth_rows - unmatched_truth_rows,
        "missing": unmatched_truth_rows,
        "extra": prediction_rows - (joined_rows - unmatched_truth_rows),
        "duplicate": joined_rows - truth_rows,
    }


def ideal_gains(k):
    """The best DCG for 0 to k relevant items."""
    return np.concatenate([[0], np.cumsum(1 / np.log2(np.arange(k) + 2))])


def rank_figures(k, users, sums, listed, catalogue):
    """A `rank` report from the six metrics' sums over users. The catalogue is the truth's items."""
    means = {f"{name}@{k}": float(total) / users for name, total in sums.items()}
    return {"models": [{"users": users, **means, f"coverage@{k}": listed / catalogue}]}
