"""`evaluate` in pandas and scikit-learn."""

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, mean_absolute_error
from sklearn.model_selection import train_test_split

from benchmarks.peers import formulas


def evaluate(path, ids, scale, models):
    scale = formulas.Scale(*scale)
    types = {"userId": str if ids == "text" else ids, "rating": "float64"}
    ratings = pd.read_csv(path, usecols=list(types), dtype=types, engine="pyarrow")
    train, test = train_test_split(ratings, test_size=formulas.TEST_SIZE, random_state=formulas.SEED)
    mean, truth = train["rating"].mean(), test["rating"].to_numpy()
    user, users = pd.factorize(test["userId"])
    counts, classes, figures = np.bincount(user), scale.classes(truth), []
    for name in models:
        if name == "user-mean":
            means = train.groupby("userId", sort=False)["rating"].mean()
            prediction = means.reindex(users, fill_value=mean).to_numpy()[user]
        else:
            prediction = np.full(len(test), mean if name == "global-mean" else float(name.partition(":")[2]))
        matrix = confusion_matrix(classes, scale.classes(prediction), labels=np.arange(scale.size))
        squares = np.bincount(user, (prediction - truth) ** 2)
        absolute = mean_absolute_error(truth, prediction) * len(test)
        figures.append(formulas.model_figures(name, scale, matrix, squares, counts, absolute))
    return {"models": figures}
