import copy
import io
import re
import subprocess
import sys

import pytest
from rich.cells import cell_len

from fasteval.report import shading, terminal
from fasteval.report.blocks import Histogram, Matrix, Table
from fasteval.report.screen import Screen

ESCAPE = re.compile(r"\x1b\[[\d;]*m")


@pytest.fixture
def shown(monkeypatch):
    def show(document, encoding="utf-8", **environment):
        stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding, newline="")
        with monkeypatch.context() as patch:
            for name in ("NO_COLOR", "FORCE_COLOR", "COLORTERM", "TTY_COMPATIBLE"):
                patch.delenv(name, raising=False)
            for name, value in ({"COLUMNS": "80", "TERM": "xterm-256color"} | environment).items():
                patch.setenv(name, value)
            patch.setattr(sys, "stdout", stream)
            terminal.show(document)
        stream.seek(0)
        return stream.read()

    return show


def plain(lines):
    return [line.plain for line in lines]


def words(text):
    return [line.split() for line in text.splitlines()]


def test_a_small_report_reads_in_order(by_eye):
    text = terminal.plain_text(by_eye)
    landmarks = [
        "near is best",
        "Models",
        "Confusion matrix of near",
        "rating=rating",
        "1 to 5 by 1",
        "FAILED",
    ]
    assert sorted(landmarks, key=text.index) == landmarks
    assert "far 2.0000 2.0000 to 2.0000 2.0000 2.0000 -0.6000" in " ".join(text.split())
    assert ["near", "4", "2", "0", "0", "2", "1.0000", "1.0000", "1.0000", "1.0000"] in words(text)
    assert ["far", "4", "0", "0", "0"] in words(text)


def test_folds_cold_rows_and_slices(evaluated):
    rows = words(terminal.plain_text(evaluated))
    for model in evaluated["models"]:
        spread = [*(fold["rmse"] for fold in model["folds"]), model["fold_rmse_std"]]
        assert [model["name"], *(f"{value:.4f}" for value in spread)] in rows
        board = next(row for row in rows if row[:2] == [model["name"], f"{model['rmse']:.4f}"])
        assert board[-4:] == [
            *(f"{model[key]:z.4f}" for key in ("user_rmse", "mae", "r2")),
            str(model["cold"]),
        ]
    assert ["RMSE", "by", "user-activity"] in rows


def test_describe_sets_the_deviations_side_by_side(described, ratings):
    own = ratings.group_by("user").agg("rating")["rating"].list.std().mean()
    expected = ["standard", "deviation", f"{ratings['rating'].std():.4f}", f"{own:.4f}"]
    assert expected in words(terminal.plain_text(described))


def test_split_lists_its_files(written):
    assert "2,880 rows for training and 320 (10.0%) for testing." in terminal.plain_text(written)


def test_notes_are_left_to_the_command(by_eye, shown):
    document = by_eye | {"notes": ["Look here."]}
    assert "Look here." in terminal.plain_text(document)
    assert "Look here." not in shown(document)


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp949", "cp1252"])
def test_every_command_fits_in_any_encoding(document, shown, encoding):
    assert max(map(cell_len, shown(document, encoding).splitlines())) <= 80


@pytest.mark.parametrize("columns", [50, 80, 120])
@pytest.mark.parametrize("classes", [2, 10, 101])
def test_no_figure_is_lost_to_a_narrow_terminal(scored, shown, classes, columns):
    document = scored(classes, 8)
    text = shown(document, COLUMNS=str(columns))
    assert max(map(cell_len, text.splitlines())) <= columns
    found = set(text.split())
    for model in document["models"]:
        figures = [model["rmse"], model["mse"], model["f1"], *model["rmse_interval"]]
        assert {f"{value:.4f}" for value in (*figures, *(part["rmse"] for part in model["slices"]))} <= found


def test_names_stay_text(scored, shown, awkward):
    document = copy.deepcopy(scored(10, 8))
    document["inputs"][0] |= {"name": "[red]\x1b]0;x\x07.csv", "columns": {"user": ":smile:\n"}}
    text = ESCAPE.sub("", shown(document, FORCE_COLOR="1"))
    assert all(name in text for name in (*awkward.values(), r"[red]\x1b]0;x\x07.csv", r"user=:smile:\n"))
    assert "\x1b" not in text
    assert r"\uae30\uc0dd\ucda9" in shown(document, "ascii")


def test_shading_is_by_colour_or_else_by_character(by_eye, shown):
    coloured, uncoloured = shown(by_eye, FORCE_COLOR="1"), shown(by_eye, FORCE_COLOR="1", NO_COLOR="1")
    assert "48;5;26m" in coloured and "█" not in coloured
    assert "48;5" not in uncoloured and "1█" in uncoloured
    assert "\x1b" not in shown(by_eye)
    assert "1#" in shown(by_eye, "ascii")


def test_korean_names_keep_the_columns_straight():
    table = Table(["title", "n"], [["기생충", "12"], ["Up", "3"]])
    assert plain(Screen().table(table)) == ["title    n", "──────────", "기생충  12", "Up       3"]


def test_a_wide_table_comes_in_parts_with_its_names_again():
    table = Table(["model", *"abcd"], [["[b]old", *["-1,000,000"] * 4]])
    assert plain(Screen(34, "ascii").table(table)) == [
        "model            a           b",
        "------------------------------",
        "[b]old  -1,000,000  -1,000,000",
        "",
        "model            c           d",
        "------------------------------",
        "[b]old  -1,000,000  -1,000,000",
    ]


@pytest.mark.parametrize("width", [48, 49, 60, 73, 80, 120])
def test_names_and_titles_wrap_but_lose_no_letter(width):
    figures = ["-1.0000e+200 to 1.0000e+200", "123,456,789,012", "0.1234"]
    table = Table(["t", "i", "Q" * 70, "Z Z Z Z Z", "n"], [["기" * 50, "X" * 90, *figures]], words=2)
    lines = plain(Screen(width).table(table))
    text, parts = "\n".join(lines), 1 + lines.count("")
    assert max(map(cell_len, lines)) <= width
    assert all(figure in text for figure in figures)
    assert [text.count(letter) for letter in "QZ기X"] == [70, 5, 50 * parts, 90 * parts]


def test_a_matrix_by_eye():
    assert plain(shading.matrix(Screen(), Matrix("", "Title", ["1", "2"], [[95, 5], [0, 7]])))[1:5] == [
        "       prediction",
        "truth   1   2",
        "    1  95█  5░",
        "    2   .   7█",
    ]


def test_large_counts_become_shares():
    counts = [[10**7] * 10] * 10
    lines = plain(shading.matrix(Screen(), Matrix("", "", list("0123456789"), counts)))
    assert lines[3].split() == ["0", *["10▒"] * 10, "100,000,000"]
    assert lines[-1].startswith("Cells are percentages of their row")


def test_merging_classes_keeps_every_row():
    lines = plain(shading.matrix(Screen(), Matrix("", "", [str(n) for n in range(101)], [[1] * 101] * 101)))
    assert lines[4].split()[0] == "0..9"
    assert sum(int(cell.rstrip("░▒")) for line in lines[4:-2] for cell in line.split()[1:]) == 101 * 101
    assert lines[-1].startswith("The 101 classes are merged 10 at a time")


def test_a_histogram_by_eye():
    picture = Histogram("", "Title", "rating", "rows", ["1", "2", "3"], [1, 0, 3])
    assert plain(shading.histogram(Screen(27, "ascii"), picture))[1:] == [
        "rating  rows  share",
        "     1     1  25.0%  ##",
        "     2     0   0.0%",
        "     3     3  75.0%  ######",
    ]


def test_text_views_start_without_the_heavy_libraries():
    heavy = "{'numpy', 'polars', 'matplotlib', 'jinja2'} & set(sys.modules)"
    script = f"import sys, fasteval.report.terminal, fasteval.report.markdown; print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
