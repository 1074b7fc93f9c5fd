"""What a job read and where every row went, what it wrote, and how its checks came out."""

from collections.abc import Iterator, Mapping
from typing import Any

from fasteval.report.blocks import Document, Facts, Section, Table
from fasteval.report.wording import count, counted


def reading(document: Document) -> Section:
    pairs = [fact for source in document["inputs"] for fact in _input(source)]
    if scale := document.get("scale"):
        steps = "in ten bins" if scale["step"] is None else f"by {scale['step']:g}"
        pairs.append(("Scale", f"{scale['low']:.10g} to {scale['high']:.10g} {steps}"))
    if split := document.get("split"):
        pairs.append(("Split", split["description"]))
    if document["command"] != "describe":
        pairs.append(("Rows", _rows(document["rows"])))
    if document["command"] == "rank":
        users = document["users"]
        left_out = f"{users['without_relevant']:,} left out for having no relevant item"
        pairs.append(("Users", f"{users['scored']:,} scored, {left_out}"))
        if users.get("catalogue") is not None:
            pairs.append(("Catalogue", counted(users["catalogue"], "item")))
    if leakage := document.get("leakage"):
        pairs.append(("Leakage", _leakage(leakage)))
    return Section("What was read", [Facts(pairs)])


def _input(source: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    form = [counted(source["files"], "file")] if source["files"] > 1 else []
    form += [source["format"]] if source["format"] not in (None, "", source["name"]) else []
    yield source["role"].capitalize(), source["name"] + (f" ({', '.join(form)})" if form else "")
    left_out = [f"{source[key]:,} {key}" for key in ("unrated", "skipped") if source.get(key)]
    if source.get("read") is not None:
        yield "", ", ".join([counted(source["read"], "row"), *left_out])
    yield "", ", ".join(f"{role}={name}" for role, name in source["columns"].items())


def _rows(rows: Mapping[str, int]) -> str:
    parts = [key for key in ("train", "test", "unrated", "skipped") if key != "train" or rows.get(key)]
    return f"{rows['read']:,} read = " + " + ".join(f"{rows[key]:,} {key}" for key in parts)


def _leakage(leakage: Mapping[str, Any]) -> str:
    pairs = f"{counted(leakage['pairs'], 'test row')} whose pair is also in training"
    if leakage.get("later_rows") is None:
        return pairs
    return f"{pairs}; {counted(leakage['later_rows'], 'training row')} later than the first test row"


def audit(document: Document) -> Section | None:
    """How each file of predictions or lists lined up with the truth."""
    models = document.get("models", [])
    if joined := [model for model in models if model.get("join")]:
        keys = ["matched", "missing", "extra", "duplicate"]
        rows = [[model["name"], *(count(model["join"][key]) for key in keys)] for model in joined]
        legend = (
            "Missing: truth rows without a prediction. Extra: predictions without a truth row. "
            "Duplicate: predictions beyond the truth's own repeats."
        )
        return Section("Predictions matched to the truth", [Table(["model", *keys], rows, legend)])
    if lists := [model for model in models if model.get("lists")]:
        titles = {"rows": "rows read", "missing": "users without a list", "duplicate": "duplicate rows"}
        if any(model["lists"].get("already_rated") is not None for model in lists):
            titles["already_rated"] = "already rated"
        rows = [[model["name"], *(count(model["lists"][key]) for key in titles)] for model in lists]
        legend = "A user without a list scores 0."
        return Section("Lists matched to the truth", [Table(["model", *titles.values()], rows, legend)])
    return None


def outputs(document: Document) -> Section:
    rows = [[output["path"], count(output["rows"])] for output in document["outputs"]]
    return Section("Files written", [Table(["file", "rows"], rows)])


def checks(document: Document) -> Section | None:
    pairs = [("passed" if check["passed"] else "FAILED", check["message"]) for check in document.get("checks", [])]
    return Section("Checks", [Facts(pairs)]) if pairs else None


def notes(document: Document) -> Section | None:
    return Section("Notes", document["notes"]) if document.get("notes") else None
