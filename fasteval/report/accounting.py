"""What a job read and where every row went, what it wrote, and how its checks came out."""

from collections.abc import Iterator
from typing import Final, Literal

from fasteval.report.blocks import Facts, Section, Table
from fasteval.report.document import Document, InputRecord, Leakage, Rows
from fasteval.report.wording import count
from fasteval.text import plural


def reading(document: Document) -> Section:
    pairs = [fact for source in document["inputs"] for fact in _input(source)]
    if scale := document.get("scale"):
        steps = "in ten bins" if scale["step"] is None else f"by {scale['step']:g}"
        pairs.append(("Scale", f"{scale['low']:.10g} to {scale['high']:.10g} {steps}"))
    if split := document.get("split"):
        pairs.append(("Split", split["description"]))
    if isinstance(rows := document["rows"], dict):
        pairs.append(("Rows", _rows(rows)))
    if isinstance(users := document.get("users"), dict):
        left_out = f"{users['without_relevant']:,} left out for having no relevant item"
        pairs.append(("Users", f"{users['scored']:,} scored, {left_out}"))
        if users["catalogue"] is not None:
            pairs.append(("Catalogue", plural(users["catalogue"], "item")))
    if leakage := document.get("leakage"):
        pairs.append(("Leakage", _leakage(leakage)))
    return Section("What was read", [Facts(pairs)])


def _input(source: InputRecord) -> Iterator[tuple[str, str]]:
    form = [plural(source["files"], "file")] if source["files"] > 1 else []
    if source["format"] and source["format"] != source["name"]:
        form.append(source["format"])
    yield source["role"].capitalize(), source["name"] + (f" ({', '.join(form)})" if form else "")
    left_out = [f"{source[key]:,} {key}" for key in ("unrated", "skipped") if source.get(key)]
    yield "", ", ".join([plural(source["read"], "row"), *left_out])
    yield "", ", ".join(f"{role}={name}" for role, name in source["columns"].items())


def _rows(rows: Rows) -> str:
    parts = [f"{rows[key]:,} {key}" for key in ("test", "unrated", "skipped")]
    if rows["train"]:
        parts.insert(0, f"{rows['train']:,} train")
    if "after_until" in rows:
        parts.append(f"{rows['after_until']:,} from --until on")
    return f"{rows['read']:,} read = " + " + ".join(parts)


def _leakage(leakage: Leakage) -> str:
    pairs = f"{plural(leakage['pairs'], 'test row')} whose pair is also in training"
    if leakage["later_rows"] is None:
        return pairs
    return f"{pairs}; {plural(leakage['later_rows'], 'training row')} later than the first test row"


def audit(document: Document) -> Section | None:
    """Show how each file of predictions or lists lined up with the truth."""
    models = document.get("models", [])
    if joined := [model for model in models if model.get("join")]:
        keys: Final = ("matched", "missing", "extra", "duplicate")
        rows = [[model["name"], *(count(model["join"][key]) for key in keys)] for model in joined]
        legend = (
            "Missing: truth rows without a prediction. Extra: predictions without a truth row. "
            "Duplicate: predictions beyond the truth's own repeats."
        )
        return Section("Predictions matched to the truth", [Table(["model", *keys], rows, legend)])
    if lists := [model for model in models if model.get("lists")]:
        titles: dict[Literal["rows", "missing", "duplicate", "already_rated"], str] = {
            "rows": "rows read",
            "missing": "users without a list",
            "duplicate": "duplicate rows",
        }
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
