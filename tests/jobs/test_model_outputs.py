from collections import namedtuple

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import root_mean_squared_error

import fasteval as fe

Prediction = namedtuple("Prediction", "uid iid r_ui est details")


@pytest.fixture
def rows():
    rng, row = np.random.default_rng(0), np.arange(700)
    return pl.DataFrame(
        {
            "Id": [f"r{number}" for number in row],
            "user": row // 10,
            "item": row % 10 + row // 100,
            "rating": rng.integers(1, 6, len(row)),
            "prediction": rng.uniform(1, 5, len(row)).round(3),
        }
    )


def rmse_of(rows):
    return pytest.approx(root_mean_squared_error(rows["rating"], rows["prediction"]))


def test_any_column_matches_rows_and_only_users_give_an_interval(rows, engine):
    submitted = rows.select("Id", "prediction").reverse().vstack(pl.DataFrame({"Id": ["new"], "prediction": [1.0]}))
    bare = fe.score(rows.select("Id", "rating"), submitted, on="Id", **engine)
    assert (bare.rmse, bare.rmse_interval, bare.join.extra) == (rmse_of(rows), None, 1)
    assert bare["prediction"].users is None
    known = fe.score(rows.drop("prediction"), submitted, on="Id", **engine)
    assert (known.rmse, known.join.extra) == (rmse_of(rows), 1)
    twice = fe.score(rows.drop("prediction"), [submitted, submitted], on="Id", **engine)
    assert [model.rmse for model in twice.models] == [rmse_of(rows)] * 2
    assert known.rmse_interval == pytest.approx(fe.score(rows).rmse_interval)


def test_the_key_s_name_marks_the_header(tmp_path):
    (tmp_path / "sent.csv").write_text("My best try\n\nKey,rating\na,NA\nb,4\n")
    (tmp_path / "bare.csv").write_text("prediction\nNA\n4\n")
    truth = pl.DataFrame({"Key": ["a", "b"], "rating": [1, 5]})
    assert fe.score(truth, tmp_path / "sent.csv", on="Key", missing="drop").mae == 1
    assert fe.score(truth, tmp_path / "bare.csv", missing="drop").mae == 1


def test_a_numeric_key_is_not_taken_for_a_model(rows):
    rows = rows.with_row_index("key")
    report = fe.score(rows.select("key", "rating"), rows.select("key", svd="prediction"), on="key")
    assert report.rmse == rmse_of(rows)


@pytest.mark.parametrize("columns", [["Id", "rating"], ["Id", "user", "item", "rating"]])
def test_missing_and_disputed_rows_are_named_by_their_key(rows, columns):
    submitted = rows.select("Id", "prediction")
    with pytest.raises(fe.InputError, match='1 of 700 rows, such as Id "r0"'):
        fe.score(rows.select(columns), submitted.tail(-1), on="Id")
    with pytest.raises(fe.InputError, match='predicts Id "r0" more than once'):
        fe.score(rows.select(columns), submitted.vstack(submitted.head(1).with_columns(prediction=9.0)), on="Id")


@pytest.mark.parametrize("user_type", [pl.Int64, pl.String])
def test_a_key_that_several_users_share_is_refused(user_type, engine):
    truth = pl.DataFrame({"user": [1, 1, 2, 3], "Id": ["a", "a", "b", "b"], "rating": [1, 2, 3, 4]})
    truth = truth.with_columns(pl.format("u{}", "user") if user_type == pl.String else "user")
    submitted = pl.DataFrame({"Id": ["a", "b"], "prediction": 1.0})
    with pytest.raises(fe.InputError, match=r'several users .* Id "b"'):
        fe.score(truth, submitted, on="Id", missing="drop", **engine)
    assert fe.score(truth.head(3), submitted, on="Id", **engine).mae == 1
    assert fe.score(truth.drop("user"), submitted, on="Id", **engine).mae == 1.5
    assert fe.score(truth, truth.select("user", "Id", prediction=1.0), on="user,Id", **engine).mae == 1.5


def test_a_file_without_users_is_pointed_to_on(rows):
    with pytest.raises(fe.InputError, match="--on"):
        fe.score(rows.select("Id", "rating"), rows.select("Id", "prediction"))


def test_lists_of_records(rows):
    named = [Prediction(str(u), i, float(r), np.float64(p), {"was_impossible": u}) for _, u, i, r, p in rows.rows()]
    assert fe.score(named).rmse == rmse_of(rows)
    assert fe.score(rows.select("user", "item", "rating").rows(), named).rmse == rmse_of(rows)
    assert fe.score(rows.drop("Id").to_dicts()).rmse == rmse_of(rows)
    assert fe.score([{"rating": 4, "est": 4}, {"rating": 4.5, "est": 3.5}]).mae == 0.5


def test_arrays_in_files(rows, tmp_path):
    np.save(tmp_path / "array.npy", rows["prediction"].to_numpy().astype(">f8"))
    np.savetxt(tmp_path / "lines.txt", rows["prediction"])
    rows.select(svd="prediction").write_csv(tmp_path / "headed.csv")
    report = fe.score(rows.drop("prediction"), [tmp_path / name for name in ("array.npy", "lines.txt", "headed.csv")])
    assert report.to_polars()["rmse"].to_list() == [rmse_of(rows)] * 3
    np.save(tmp_path / "objects.npy", np.array([{}], object))
    with pytest.raises(fe.InputError, match="Python objects"):
        fe.score(rows, tmp_path / "objects.npy")
    with pytest.raises(fe.InputError, match=r"shape \(700, 2\)"):
        fe.score(rows, np.ones((700, 2)))


def test_two_files_without_a_header(rows, tmp_path):
    for name in ("rating", "prediction"):
        rows.select("user", "item", name).write_csv(tmp_path / f"{name}.tsv", separator="\t", include_header=False)
    assert fe.score(tmp_path / "rating.tsv", tmp_path / "prediction.tsv").rmse == rmse_of(rows)


def test_a_column_option_applies_to_the_inputs_that_have_it(rows):
    truth, offered = rows.select("user", "item", "rating"), rows.select("user", "prediction", suggestion="item")
    assert fe.score(truth, offered, item="suggestion").rmse == rmse_of(rows)
    with pytest.raises(fe.InputError, match='no column "nope" for --item'):
        fe.score(truth, rows, item="nope")


@pytest.mark.parametrize(("mark", "numbers"), [('"', range(900, 200, -1)), ("", range(1, 701))])
def test_row_names_as_r_writes_them(rows, tmp_path, mark, numbers):
    header = " ".join(f"{mark}{name}{mark}" for name in ("user", "item", "rating", "prediction"))
    lines = [f"{mark}{n}{mark} {u} {i} {r} {p}" for n, (_, u, i, r, p) in zip(numbers, rows.rows(), strict=True)]
    (path := tmp_path / "table.txt").write_text("\n".join([header, *lines]))
    assert fe.score(path).rmse == rmse_of(rows)


def test_an_unnamed_time_is_not_taken_for_row_names(tmp_path):
    (path := tmp_path / "short.csv").write_text(
        "user,item,rating\n" + "".join(f"{n},5,4,97830076{n}\n" for n in range(1, 9))
    )
    with pytest.raises(fe.InputError, match="4 fields"):
        fe.describe(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: fe.evaluate(rows, random_state=1), "no keyword random_state. Use seed."),
        (lambda rows: fe.train_test_split(rows, random_state=1), "Use seed."),
        (lambda rows: fe.kfold(rows, n_splits=3), "Use folds."),
        (lambda rows: fe.evaluate(rows, model="bias"), "Use models."),
        (lambda rows: fe.demo(zzz=1), "There are: .*test_size"),
        (lambda rows: fe.Truth(rows, sep=";"), "Use separator."),
        (lambda rows: fe.evaluate(rows, test_size="0.2"), "test_size takes a number"),
        (lambda rows: fe.score(rows, like="4"), "like takes a number"),
        (lambda rows: fe.score(rows, by=[3]), "by takes text"),
        (lambda rows: fe.scan_ratings(rows, separator=9), "separator takes text"),
        (lambda rows: fe.describe(rows, report=True), "report takes a path"),
        (lambda rows: fe.split(rows), "missing .*'out'"),
    ],
)
def test_a_wrong_keyword_or_type_names_the_right_one(rows, call, message):
    with pytest.raises(fe.UsageError, match=message):
        call(rows)
