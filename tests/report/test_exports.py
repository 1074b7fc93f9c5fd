"""Results outside the terminal: as frames, in LaTeX, and for many models at once."""

import polars as pl
import pytest

import fasteval as fe
from fasteval.report import plots


def test_frames_have_intervals_and_nested_figures(ratings):
    report = fe.evaluate(ratings, models=["bias", "global-mean"], like=4, metric="user_auc")
    for row, model in zip(report.to_polars().to_dicts(), report.models, strict=True):
        assert [row["like.user_auc_low"], row["like.user_auc_high"]] == model.like.user_auc_interval
        assert (row["name"], row["like.auc"]) == (model.name, model.like.auc)


def test_an_undefined_interval_is_still_two_columns_of_numbers():
    frame = fe.score(pl.DataFrame({"rating": [1.0, 2.0], "prediction": [2.0, 2.0]})).to_polars()
    assert frame.select("rmse_low", "rmse_high").row(0) == (None, None)
    assert frame["rmse_low"].dtype == pl.Float64


@pytest.mark.parametrize("table", ["slices", "folds"])
def test_slices_and_folds_are_tables(evaluated, by_eye, table):
    expected = [(model["name"], part["n"], part["rmse"]) for model in evaluated["models"] for part in model[table]]
    assert fe.Report(evaluated).to_polars(table).select("name", "n", "rmse").rows() == expected
    with pytest.raises(fe.UsageError, match=f"has no {table}"):
        fe.Report(by_eye).to_polars(table)


def test_latex_has_the_best_in_bold_and_marks_clear_differences(ratings):
    noise = pl.Series([0.5, -0.5]).sample(len(ratings), with_replacement=True, seed=1) * ratings["user"] / 80
    guesses = {"old": ratings["rating"] + noise, "new": ratings["rating"] + noise / 2, "bad": ratings["rating"] + 2}
    report = fe.score(ratings, guesses, reference="old")
    cells = {line.split(" & ")[0]: line.split(" & ")[1] for line in report.to_latex().splitlines() if " & " in line}
    assert cells == {
        "Model": "RMSE",
        "new": rf"\textbf{{{report['new'].rmse:.4f}}}\rlap{{$^{{*}}$}}",
        "old": f"{report['old'].rmse:.4f}",
        "bad": r"2.0000\rlap{$^{\dagger}$}",
    }


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("a_b & 5% #1 $x$", r"a\_b \& 5\% \#1 \$x\$"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[1]*^~", r"{[}1{]}{*}\textasciicircum{}\textasciitilde{}"),
        ("a--b<\n", r"a-{}-b\textless{}\textbackslash{}n"),
    ],
)
def test_names_stay_text_in_latex(by_eye, name, written):
    far, near = by_eye["models"]
    assert f"\n{written} & 2.0000" in fe.Report(by_eye | {"models": [far | {"name": name}, near]}).to_latex()


def test_latex_calls_nothing_best_on_different_rows_and_needs_models(ratings, described):
    assert "textbf" not in fe.evaluate(ratings, models=["bias", "random"], top=1).to_latex()
    with pytest.raises(fe.UsageError, match="not describe"):
        fe.Report(described).to_latex()


def test_the_command_prints_latex(cli):
    assert cli("demo", "--model", "bias", "--latex").stdout == fe.demo(models="bias").to_latex()
    assert "not both" in cli("demo", "--latex", "--json").stderr


@pytest.fixture(scope="module")
def fifty(ratings):
    return fe.score(ratings, {f"m{index}": ratings["rating"] + (1 + index) / 50 for index in range(50)})


def test_with_fifty_models_the_answer_comes_first_and_is_short(fifty):
    for text in (str(fifty), fifty.to_markdown().removeprefix("### ")):
        assert text.startswith("m0 is best")
        assert text.index("95% interval", text.index("model")) < 1000
    assert fifty.to_html().count("<svg") == 4


def test_one_plot_is_drawn_alone_even_if_the_page_leaves_it_out(fifty, monkeypatch):
    drawn = []
    monkeypatch.setattr(plots, "draw", lambda picture: drawn.append(picture.name))
    fifty.plot("confusion:m49")
    assert drawn == ["confusion:m49"]
    assert len(fifty.plots()) == 53
