"""A run's settings as a report records them, and as the command that repeats the run."""

from __future__ import annotations

import math
import os
import shlex
from collections.abc import Mapping
from dataclasses import fields
from datetime import date, timedelta
from typing import Any

import numpy as np

from fasteval.baselines.specs import name_of
from fasteval.io.frames import FRAME, DemoRatings
from fasteval.io.request import listed, listed_sources
from fasteval.io.snapshot import origin
from fasteval.report.result import Report
from fasteval.scale import RatingScale
from fasteval.settings import Job, flag_of, options_of
from fasteval.splits.periods import period_text


def settings_record(settings: Job) -> dict[str, Any]:
    """Give the options that are in force. Those that only say where a run works and writes are left out."""
    options, record = options_of(settings), {}
    for entry in fields(settings):
        if entry.kw_only and options[entry.name].is_recorded and (value := getattr(settings, entry.name)) is not None:
            plain = _plain_source if options[entry.name].is_input else _plain
            record[entry.name] = plain(RatingScale.parse(value) if entry.name == "scale" else value)
    return record


def repeat_command(settings: Job) -> str:
    record, options = settings_record(settings), options_of(settings)
    command, files, words = settings.command, [], []
    for entry in fields(settings):
        if isinstance(value := getattr(settings, entry.name), DemoRatings):
            command = "demo"
        elif not entry.kw_only:
            files += _file_words(_plain_source(value))
        elif entry.name in record and record[entry.name] != entry.default:
            words += _option_words(flag_of(entry.name, options[entry.name]), record[entry.name])
    if any(file.startswith("-") and file != "-" for file in files):
        return shlex.join(["fasteval", command, *words, "--", *files])
    return shlex.join(["fasteval", command, *files, *words])


def _plain_source(source: Any) -> Any:
    """Give paths as they are, and a placeholder for anything else."""
    source = origin(source)
    if isinstance(source, Mapping):
        return {str(name): _plain_source(one) for name, one in source.items()}
    if isinstance(source, list | tuple) and (parts := listed_sources(source)) and parts[0] is not source:
        return list(map(_plain_source, parts))
    return _plain(source) if isinstance(source, str | os.PathLike | Report | None) else f"<{FRAME}>"


def _file_words(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{name}={path}" for name, paths in value.items() for path in listed(paths)]
    return list(map(str, listed(value)))


def _option_words(flag: str, value: Any) -> list[str]:
    words = []
    for entry in value.values() if isinstance(value, dict) else listed(value):
        if entry is True:
            words.append(flag)
        else:
            words += [f"{flag}={entry}"] if str(entry).startswith("-") else [flag, str(entry)]
    return words


def _plain(value: Any) -> Any:
    """Give a value as JSON and the command line would have it."""
    match value:
        case RatingScale():
            return f"{value.low:.15g}:{value.high:.15g}:{value.step or 'bins'}"
        case Mapping():
            return {str(key): _plain(entry) for key, entry in value.items()}
        case list() | tuple() | range():
            return [_plain(entry) for entry in value]
        case np.generic():
            return _plain(value.item())
        case os.PathLike():
            return os.fspath(value)
        case date():
            return value.isoformat()
        case timedelta():
            return period_text(value)
        case float() if not math.isfinite(value):
            return str(value)
        case None | str() | int() | float():
            return value
        case Report():
            return "<report>"
    return name_of(value) if hasattr(type(value), "predict") else f"<{FRAME}>"
