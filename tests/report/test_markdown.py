import copy

import pytest
from markdown_it import MarkdownIt

from fasteval.report import markdown


def parsed(document):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown.render(document))


def texts(tokens):
    return ["".join(child.content for child in token.children) for token in tokens if token.type == "inline"]


def test_the_answer_the_table_the_checks_and_the_accounting(by_eye):
    lines = markdown.render(by_eye | {"notes": ["Look here."]}).splitlines()
    assert lines[0] == "### near is best, with RMSE 0.7071"
    assert "**1 of 2 checks failed.**" in lines
    assert any(line.startswith("| **near** | 0.7071 |") for line in lines)
    assert any(line.startswith("| far | 2.0000 |") and "| +1.2929 |" in line for line in lines)
    assert any(line.startswith("- **FAILED:** far") for line in lines)
    assert {"| far | 4 | 0 | 0 | 0 |", "- **Scale:** 1 to 5 by 1", "Look here."} <= set(lines)


def test_lists_get_a_table_for_each_cutoff(ranked):
    names = ("precision", "recall", "ndcg", "map", "mrr", "hit", "coverage")
    for k in (5, 10):
        figures = " | ".join(f"{ranked['models'][1][f'{name}@{k}']:.4f}" for name in names)
        assert f"| blunt | {figures} |" in markdown.render(ranked)


def test_a_long_table_is_folded_away(scored):
    document = scored(2, 1)
    months = sum(part["by"] == "month" for part in document["models"][0]["slices"])
    assert f"<details><summary>{months} rows</summary>\n\n| month | rows | svd |" in markdown.render(document)


def test_tables_are_whole(document):
    separators = sum(line.startswith("|:--") for line in markdown.render(document).splitlines())
    assert sum(token.type == "table_open" for token in parsed(document)) == separators > 0


def test_names_stay_text(scored, awkward):
    document = copy.deepcopy(scored(10, 8)) | {"repeat": "fasteval score '```\n<b>'"}
    tokens = parsed(document)
    assert set(awkward.values()) <= set(texts(tokens))
    kinds = {child.type for token in tokens for child in token.children or []}
    assert kinds == {"text", "strong_open", "strong_close"}
    assert tokens[-1].content == "fasteval score '```\\n<b>'\n"
    assert r"\$x^\$" in markdown.render(document)


@pytest.mark.parametrize("note", ["- a", "12. a", "# a", "> a", "---", "~~a~~", "&amp;", "![a](b)", "a\\"])
def test_a_note_stays_a_paragraph(by_eye, note):
    assert note in texts(parsed(by_eye | {"notes": [note]}))


@pytest.mark.parametrize("note", ["@team", "by (@org/team_a), @b", "see #12#13", "`@a`", "a\\@b", "é@a"])
def test_mentions_and_issue_numbers_are_code(by_eye, note):
    tokens = parsed(by_eye | {"notes": [note]})
    assert note in texts(tokens)
    plain = "".join(child.content for token in tokens for child in token.children or [] if child.type == "text")
    assert not {"@", "#"} & set(plain)
