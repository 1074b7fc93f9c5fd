"""The result of a job: one JSON document (docs/reports.md) with convenient ways into it."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from fasteval.errors import InputError, UsageError
from fasteval.report.document import SCHEMA, Document
from fasteval.report.shape import damage

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


class Figures(Mapping[str, Any]):
    """Read-only figures, by key or by attribute: `model["ndcg@10"]`, `model.rmse`, `model.join.missing`."""

    def __init__(self, figures: Mapping[str, Any]) -> None:
        self._figures = figures

    def __getitem__(self, key: str) -> Any:
        return _wrapped(self._figures[key])

    def __getattr__(self, key: str) -> Any:
        return _attribute(self.__dict__.get("_figures", {}), key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        return repr(self._figures)


class Report:
    """Holds what a job found. `report["user-mean"]` is a model, and the document's keys are attributes.

    Args:
        document: The report as plain values. Jobs and `Report.load` supply it.

    >>> report = fe.evaluate("ratings.csv", models=["global-mean", "user-mean"])
    >>> report.best, report["user-mean"].n, report.rows.train
    ('user-mean', 500, 4500)
    """

    def __init__(self, document: Document) -> None:
        self._document = document

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Report:
        """Read the report that `--json` or `to_json` wrote to the file at `path`.

        >>> from pathlib import Path
        >>> _ = Path("saved.json").write_text(fe.describe("ratings.csv").to_json())
        >>> fe.Report.load("saved.json").rows
        5000
        """
        try:
            content = Path(path).read_bytes()
        except (OSError, ValueError) as error:
            raise InputError(f"{path} cannot be read as a JSON report: {error}") from error
        return cls(parsed_document(content, str(path)))

    def __getitem__(self, name: str) -> Any:
        """Give the model of this name or, failing that, this key of the document."""
        models = {model["name"]: model for model in self._document.get("models", [])}
        if name not in models and name not in self._document:
            raise KeyError(f"{name!r} is not in this report, which has {list(models or self._document)}")
        return _wrapped(models[name] if name in models else self._document.get(name))

    def __getattr__(self, key: str) -> Any:
        document = self.__dict__.get("_document", {})
        models = document.get("models", [])
        # With one model there is nothing to choose, so `fe.score(frame).rmse` works.
        return _attribute(models[0] | document if len(models) == 1 else document, key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and self._document == other._document

    @property
    def passed(self) -> bool:
        """Tell whether every `require` and `against` condition held.

        >>> fe.evaluate("ratings.csv", models="bias", require="rmse<=0.1").passed
        False
        """
        return all(check["passed"] for check in self._document.get("checks", []))

    def to_dict(self) -> dict[str, Any]:
        """Give a copy of the document, as plain Python values.

        >>> fe.describe("ratings.csv").to_dict()["rows"]
        5000
        """
        return copy.deepcopy(dict(self._document))

    def to_json(self) -> str:
        """Give the document as `--json` prints it.

        >>> import json
        >>> json.loads(fe.describe("ratings.csv").to_json())["command"]
        'describe'
        """
        return json.dumps(self._document, allow_nan=False)

    def to_polars(self, table: str = "models") -> pl.DataFrame:
        """Give a row for each model or, with `table` as "slices" or "folds", for each of those in each model.

        Every single value is a column, such as `rmse` or `like.auc`, and an interval is two: `rmse_low`
        and `rmse_high`. A trend has a row for each model in each report.

        >>> report = fe.evaluate("ratings.csv", models="bias", split="kfold", folds=2)
        >>> report.to_polars("folds").select("name", "fold", "n").rows()
        [('bias', 1, 2500), ('bias', 2, 2500)]
        """
        from fasteval.report.frames import frame

        return frame(self._document, table)

    def to_latex(self) -> str:
        """Give the table of models for a paper, with the best in bold and clear differences marked.

        >>> "tabular" in fe.evaluate("ratings.csv").to_latex()
        True
        """
        from fasteval.report.latex import render

        return render(self._document)

    def to_markdown(self) -> str:
        """Give the report as Markdown, as for a pull request.

        >>> report = fe.evaluate("ratings.csv", models=["global-mean", "user-mean"])
        >>> "is best" in report.to_markdown()
        True
        """
        from fasteval.report.markdown import render

        return render(self._document)

    def to_html(self) -> str:
        """Give the report as one self-contained HTML page. This needs the `report` extra.

        >>> "<svg" in fe.evaluate("ratings.csv", models="bias").to_html()
        True
        """
        from fasteval.report.page import render

        return render(self._document)

    def plots(self) -> dict[str, Figure]:
        """Draw every picture as a matplotlib figure, by name. This needs the `report` extra.

        >>> report = fe.evaluate("ratings.csv", models=["global-mean", "user-mean"])
        >>> "models" in report.plots()
        True
        """
        from fasteval.report.plots import figures

        return figures(self._document)

    def plot(self, name: str) -> Figure:
        """Draw the picture of this `name`, such as "models" or "confusion", as a matplotlib figure.

        >>> report = fe.evaluate("ratings.csv", models=["global-mean", "user-mean"])
        >>> report.plot("models").savefig("models.png")
        """
        from fasteval.report.plots import figure

        return figure(self._document, name)

    def __repr__(self) -> str:
        from fasteval.report.terminal import plain_text

        return plain_text(self._document)

    def _repr_html_(self) -> str | None:
        try:
            from fasteval.report.page import embedded

            return embedded(self._document)
        except UsageError:  # Without the report extra, a notebook shows the text.
            return None


def document_of(report: Report) -> Document:
    """Give the report's own document, for code that only reads it. Users get a copy, from `to_dict`."""
    return report._document


def parsed_document(content: bytes, name: str) -> Document:
    try:
        # From bytes, json also reads the UTF-16 that PowerShell's ">" writes.
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} cannot be read as a JSON report: {error}") from error
    return checked_document(document, name)


def checked_document(document: Any, name: str) -> Document:
    """Return a document that came from outside, once it has proved to be a whole report."""
    if not (isinstance(document, dict) and type(document.get("schema")) is int and "command" in document):
        raise InputError(f"{name} is not a fasteval report. Write one with --json.")
    if document["schema"] != SCHEMA:
        raise InputError(f"{name} has report format {document['schema']}. Upgrade fasteval to read it.")
    if fault := damage(document):
        raise InputError(f"{name} is damaged: {fault}. Write it again with --json.")
    return cast(Document, document)


def _wrapped(value: Any) -> Any:
    if isinstance(value, list):
        return [_wrapped(entry) for entry in value]
    return Figures(value) if isinstance(value, dict) else value


def _attribute(figures: Mapping[str, Any], key: str) -> Any:
    if key not in figures:
        raise AttributeError(f"No figure {key!r} here. There are: {', '.join(figures)}")
    return _wrapped(figures[key])
