import pytest

from fasteval.report import wording


@pytest.mark.parametrize(
    ("value", "as_figure", "as_error"),
    [
        (0.95628, "0.9563", "0.9563"),
        (None, "n/a", "n/a"),
        (-2e-16, "0.0000", "0.0000"),
        (3.1e-5, "0.0000", "3.1e-05"),
        (1.5e200, "1.5000e+200", "1.5000e+200"),
    ],
)
def test_figures(value, as_figure, as_error):
    assert (wording.figure(value), wording.error(value)) == (as_figure, as_error)


def test_levels_are_short_but_stay_apart():
    assert wording.levels([-0.0, 0.5, 1.0, 3.14159265]) == ["0", "0.5", "1", "3.142"]
    assert wording.levels([1000.21, 1000.23, 20000.0]) == ["1000.21", "1000.23", "20000"]


def test_invisible_characters_are_spelled_out_at_any_depth():
    document = {"models": [{"name": "a\x1b[0m\r\u202eb\ud800"}], "notes": ["기생충\u3000x"], "n": 3}
    assert wording.printable_document(document) == {
        "models": [{"name": r"a\x1b[0m\r\u202eb\ud800"}],
        "notes": ["기생충\u3000x"],
        "n": 3,
    }
