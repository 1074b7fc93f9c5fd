"""The oracle: what users do today with pandas and scikit-learn, and the documented hash in plain Python."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

MASK = 2**64 - 1


def ratings(rows=600, users=40, items=60, seed=0, text=False):
    """Half stars with user and item effects, no pair twice, and some equal times."""
    random = np.random.default_rng(seed)
    weights = np.outer(random.lognormal(0, 1.2, users), random.lognormal(0, 1, items)).ravel()
    user, item = np.divmod(random.choice(users * items, rows, replace=False, p=weights / weights.sum()), items)
    raw = 3.3 + random.normal(0, 0.6, users)[user] + random.normal(0, 0.6, items)[item] + random.normal(0, 0.8, rows)
    frame = pd.DataFrame({"user": user + 1, "item": item + 101, "rating": (raw * 2).round().clip(1, 10) / 2})
    frame["timestamp"] = 1_500_000_000 + random.integers(0, rows // 2 + 2, rows) * 40_000
    return frame.assign(user="u" + frame.user.astype(str), item="00" + frame.item.astype(str)) if text else frame


def predictions(truth, noise=0.7, seed=1):
    guesses = truth.rating + np.random.default_rng(seed).normal(0, noise, len(truth))
    return truth[["user", "item"]].assign(prediction=guesses).sample(frac=1, random_state=seed)


def recommendations(truth, length=12, seed=2):
    random, items = np.random.default_rng(seed), truth.item.unique()
    rows = [
        (user, item, random.random())
        for user in truth.user.unique()
        for item in random.choice(items, min(length, len(items)), replace=False)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "score"]).sample(frac=1, random_state=seed)


def mix(word):
    word = (word + 0x9E3779B97F4A7C15) & MASK
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & MASK
    word = (word ^ word >> 27) * 0x94D049BB133111EB & MASK
    return word ^ word >> 31


def key(label):
    text = str(label)
    if text.isascii() and text.removeprefix("-").isdigit() and str(int(text)) == text and -(2**63) <= int(text) < 2**63:
        return int(text) & MASK
    data = text.encode()
    word = len(data)
    for start in range(0, len(data) + 1, 8):
        word = mix(word ^ int.from_bytes(data[start : start + 8], "little"))
    return word


def units(frame, seed, purpose):
    salt = mix(mix(seed) ^ purpose)
    pairs = zip(frame["user"], frame["item"], strict=True)
    return np.array([(mix(mix(salt ^ key(user)) ^ key(item)) >> 11) / 2**53 for user, item in pairs])


def predict(spec, train, test, seed=42):
    mean = train.rating.mean()
    if spec.startswith("constant:"):
        return np.full(len(test), float(spec[9:]))
    if spec == "global-mean":
        return np.full(len(test), mean)
    if spec == "random":
        levels = np.arange(train.rating.min(), train.rating.max() + 0.25, 0.5)
        return levels[(units(test, seed, 1) * len(levels)).astype(int)]
    if spec == "bias":
        return bias(train, test)
    by = spec.removesuffix("-mean")
    return test.merge(train.groupby(by).rating.mean().rename("mean"), on=by, how="left")["mean"].fillna(mean).to_numpy()


def bias(train, test, epochs=10, user=15, item=10):
    mean = train.rating.mean()
    of_user = pd.Series(0.0, train.user.unique())
    for _ in range(epochs):
        rest = (train.rating - mean - train.user.map(of_user)).groupby(train.item)
        of_item = rest.sum() / (item + rest.size())
        rest = (train.rating - mean - train.item.map(of_item)).groupby(train.user)
        of_user = rest.sum() / (user + rest.size())
    raw = mean + test.user.map(of_user).fillna(0) + test.item.map(of_item).fillna(0)
    return raw.clip(train.rating.min(), train.rating.max()).to_numpy()


def figures(truth, prediction):
    """On the half-star scale. scikit-learn refuses half stars as labels, so they are doubled."""
    true, nearest = (
        np.asarray(truth * 2, int),
        np.floor(np.asarray(prediction) * 2 + 0.5 + 1e-9).clip(1, 10).astype(int),
    )
    scores = metrics.precision_recall_fscore_support(true, nearest, average="weighted", zero_division=0)
    return {
        "n": len(true),
        "rmse": metrics.root_mean_squared_error(truth, prediction),
        "mae": metrics.mean_absolute_error(truth, prediction),
        "r2": metrics.r2_score(truth, prediction),
        "accuracy": metrics.accuracy_score(true, nearest),
        **dict(zip(("precision", "recall", "f1"), scores, strict=False)),
        "labels": (np.union1d(true, nearest) / 2).tolist(),
        "confusion": metrics.confusion_matrix(true, nearest, labels=np.union1d(true, nearest)).tolist(),
    }


def assert_agrees(found, expected, path="report"):
    """`found` holds all that `expected` does: floats to 1e-12, and all else exactly."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_agrees(found[name], value, f"{path}.{name}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for index, value in enumerate(expected):
            assert_agrees(found[index], value, f"{path}[{index}]")
    else:
        assert found == (pytest.approx(expected, rel=1e-12, abs=1e-12) if isinstance(expected, float) else expected), (
            path
        )
