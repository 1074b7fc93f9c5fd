import os

import pytest

from fasteval.text import plural, printable


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\x1b[0m\r\n\u202eb", r"a\x1b[0m\r\n\u202eb"),
        (os.fsdecode(b"caf\xe9.csv"), r"caf\xe9.csv"),
        ("\ud800", r"\ud800"),
    ],
)
def test_what_could_drive_a_terminal_or_not_be_encoded_is_spelled_out(text, shown):
    assert printable(text) == printable(shown) == shown


@pytest.mark.parametrize("text", ["", "기생충\u3000x", "a\u200cb", "12\u00a0kg", r"C:\data\new"])
def test_ordinary_text_is_left_alone(text):
    assert printable(text) == text


def test_only_one_is_singular():
    assert [plural(count, "row") for count in (0, 1, 2500)] == ["0 rows", "1 row", "2,500 rows"]
