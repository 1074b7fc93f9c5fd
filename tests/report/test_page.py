import re
import sys
from html import escape

import matplotlib
import pytest

from fasteval.errors import UsageError
from fasteval.report import page, plots


def test_the_page_opens_with_the_answer_and_ends_with_how_to_repeat(by_eye):
    html = page.render(by_eye | {"notes": ["Look here."], "repeat": "fasteval score a.csv"})
    landmarks = [
        "<h1>near is best, with RMSE 0.7071",
        "FAILED",
        "Look here.",
        "<h2>Models",
        "<h2>What was read",
    ]
    landmarks.append("<pre>fasteval score a.csv")
    assert sorted(landmarks, key=html.index) == landmarks


def test_names_stay_text_in_tables_and_pictures(scored, awkward):
    document = scored(2, 5)
    html = page.render(document | {"repeat": "<script>", "notes": ["<script>"]})
    assert "<script" not in html and "\x1b" not in html
    for name in awkward.values():
        assert f">{escape(name)}</th>" in html
        assert f">{escape(name)}</text>" in html


def test_the_page_is_whole_and_has_the_figures_pictures(described):
    html = page.render(described)
    assert html.count("<svg") == len(plots.figures(described)) == 4
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([^")]+)', html)) <= set(ids)
    assert "://" not in html


def test_the_page_neither_follows_nor_changes_matplotlib_settings(by_eye):
    expected = page.render(by_eye)
    with matplotlib.rc_context({"font.size": 30, "text.color": "red"}):
        before = dict(matplotlib.rcParams.copy())
        assert page.render(by_eye) == expected
        assert dict(matplotlib.rcParams.copy()) == before


def test_without_the_extra_the_error_says_what_to_install(by_eye, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(UsageError, match=r"\[report\]"):
        page.embedded(by_eye)
