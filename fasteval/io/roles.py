"""Decides which column plays which role. Two equally good candidates are a question to the user."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NoReturn

from fasteval.errors import InputError
from fasteval.io import names
from fasteval.io.columns import SAVED_PREFIX, Columns, Kept, Prediction
from fasteval.io.lists import PLACE, ROW_ORDER
from fasteval.io.positions import (
    DENSE,
    LIST_LINES,
    has_items_for_ratings,
    has_ratings_last,
    holds_times,
    is_dense,
    is_dense_despite,
    may_start_with_index,
)
from fasteval.io.request import Column, ReadOptions, Request, listed
from fasteval.io.table import Table, shown

_POSITIONS = ("user", "item", "rating", "timestamp")
_LOG = "A log without ratings has no errors to score: divide it with split, and judge top-N lists with rank."


class Roles:
    """Settles a table's `columns` for a request, with `notes` on what was guessed."""

    def __init__(self, table: Table, request: Request, options: ReadOptions) -> None:
        self._table, self._request, self._options = table, request, options
        self.notes: list[str] = []
        self._roles: dict[str, str] = {}
        self._predicted: list[str] = []
        self._times_for_ratings: str | None = None
        roles = (*request.required, *request.optional)
        if request.lone_role and len(table.columns) == 1 and self._holds_values(lone := table.columns[0]):
            is_prediction = request.lone_role == "prediction"
            self.columns = Columns({}, (Prediction.of(lone),)) if is_prediction else Columns({request.lone_role: lone})
            return
        # The user's own choices come first, so that no other role takes those columns by name.
        self._given = {role: found for role in (*_POSITIONS, "score", "rank") if (found := self._overrides(role))}
        self._predictions = self._overrides("prediction") if "prediction" in roles else []
        self._given |= self._model_override() if "model" in roles else {}
        self._taken = [column for found in (*self._given.values(), self._predictions) for column in found]
        if repeated := [column for column in self._taken if self._taken.count(column) > 1]:
            raise InputError(f"{table.name}: the column {shown(repeated[0])} was given two roles.")

        for role in roles:
            if role == "prediction":
                self._predicted = self._find_predictions()
            elif role == "order":
                self._roles |= self._find_order()
            elif (column := self._find(role)) is not None:
                self._roles[role] = column
            elif role in request.required:
                raise self._missing(role)
        has_ids = {"user", "item"} <= set(self._roles) and not table.roles
        if has_ids and is_dense_despite(table, self._roles["user"], self._roles["item"]):
            self._raise(f"has no columns of ids. {DENSE}")
        if "rating" in request.optional and "rating" not in self._roles:
            self._accept_log()
        self._add_witness()
        kept = {name: name for name in table.columns} if request.keep_all else {}
        for name in (name for name in request.keep if name not in request.may_lack or self._column(name)):
            kept[name] = self._column(name) or self._raise(f"has no column {shown(name)}. {self._listing()}")
        self.columns = Columns(
            self._roles,
            tuple(map(Prediction.of, self._predicted)),
            tuple(Kept.of(name, column) for name, column in kept.items()),
        )
        if not table.has_header and not {"user", "item"} <= set(self._given):
            self._note_positions()

    def _holds_values(self, column: str) -> bool:
        is_id = self._table.has_header and names.roles_of(column) & {"user", "item"}
        return not is_id and (self._table.is_numeric(column) or not self._table.sample)

    def _column(self, wanted: Column) -> str | None:
        columns = self._table.columns
        if str(wanted).isdecimal() and 0 < int(wanted) <= len(columns):
            return columns[int(wanted) - 1]
        alike = [column for column in columns if names.plain(column) == names.plain(str(wanted))]
        return str(wanted) if wanted in columns else alike[0] if len(alike) == 1 else None

    def _overrides(self, role: str) -> list[str]:
        request, table = self._request, self._table
        own = {"predictions": ("prediction",), "recommendations": ("score", "rank")}.get(request.role, ())
        is_ratings = request.role in ("ratings", "truth", "test", "train")
        if (role in ("score", "rank") and not own) or (role == "rating" and own):
            return []
        wanted: list[Column] = listed(self._options.get(role))
        if not is_ratings and role not in own:
            # A position describes the ratings. Another file may be laid out differently.
            by_position = not table.has_header and role in ("user", "item") and request.role != "items"
            wanted = [column for column in wanted if by_position or not str(column).isdecimal()]
        found = [self._column(column) for column in wanted]
        if role == "item" and found == [None] and "item" in table.roles:
            return []  # It named the column of lists, whose entries have fields of their own.
        absent = [column for column, own_column in zip(wanted, found, strict=True) if own_column is None]
        if absent and request.is_main and (role == "prediction" or self._is_only_ours(absent[0])):
            raise lacking(table, role, absent[0])
        if wanted and role in own and not any(found):
            self.notes.append(f"{table.name} has no column {shown(wanted[0])}, so --{role} does not apply to it.")
        return [column for column in found if column is not None]

    def _is_only_ours(self, column: Column) -> bool:
        return str(column).isdecimal() or not self._request.is_among_others

    def _find(self, role: str) -> str | None:
        if role in self._given:
            return self._given[role][0]
        if role in self._table.roles:
            return self._table.roles[role]
        if role == "model":
            return self._find_models()
        if not self._table.has_header:
            return self._by_position(role)
        free = [column for column in self._table.columns if column not in self._taken]
        ranks = {column: rank for column in free if (rank := names.rank_for(role, column)) is not None}
        best = [column for column in ranks if ranks[column] == min(ranks.values())]
        if len(best) > 1 and role == "timestamp" and role in self._request.optional:
            self.notes.append(
                f"The times were not used, since either of {_joined(best)} could be them. Give --timestamp."
            )
            return None
        if len(best) > 1:
            self._raise(f"has {_joined(best)}, and either could be the {role}. Choose one with --{role}.")
        if not best and role == "item" and self._request.role == "items":
            return self._column("id")
        return best[0] if best else None

    def _by_position(self, role: str) -> str | None:
        table, request = self._table, self._request
        order = ("item", "title") if request.role == "items" else _POSITIONS
        if request.role != "items" and (len(table.columns) > len(order) or is_dense(table)):
            if role in ("user", "item", "rating") and role in request.required:
                self._raise(
                    f"has {len(table.columns)} columns and no header. Give their positions, "
                    f"such as --user 1 --item 2 --rating 3. {self._lists_advice()}"
                    f"{DENSE if is_dense(table) else ''}"
                )
            return None
        if "prediction" in request.required and request.role == "truth":
            return None  # Nothing says which of several numbers is the truth.
        # Columns before the first one that the user placed are an index or the like.
        ids_given = "user" in self._given and "item" in self._given
        first = min(map(table.columns.index, self._taken)) if ids_given else 0
        free = [column for column in table.columns[first:] if column not in self._taken]
        open_roles = [other for other in order if other not in self._given]
        found = dict(zip(open_roles, free, strict=False))
        is_last = "rating" in found and "timestamp" in open_roles and "timestamp" not in found
        if is_last and holds_times(table, found["rating"]):
            found["timestamp"] = self._times_for_ratings = found.pop("rating")
        if role == "rating" and role in found and request.lists != "none" and has_items_for_ratings(table, found[role]):
            self._raise(
                f"has no header, and {found[role]} looks more like items than ratings. {self._lists_advice()}"
                f"If it does hold ratings, give --rating {table.columns.index(found[role]) + 1}."
            )
        if role == "rating" and role in found and has_ratings_last(table, found[role], free[-1]):
            self._raise(
                f"has no header, and its last column looks more like ratings than {found[role]} does. "
                "Give the positions, such as --user 1 --item 2 --rating 4."
            )
        if role == "user" and not self._given and may_start_with_index(table, free):
            shifted = "--user 2 --item 3 --rating 4" if len(free) == 4 else "--user 2 --item 3"
            self._raise(
                f"has no header, and its first column could be an index. If it is, give {shifted}. "
                "If it holds the users, give --user 1. " + self._lists_advice()
            )
        return found.get(role)

    def _accept_log(self) -> None:
        """Go on without ratings, but point to any column that may hold them after all."""
        table, request = self._table, self._request
        if request.role != "ratings" or request.keep_unrated:
            return
        if listed(self._options.get("unrated")):
            self._raise(f"has no rating column for --unrated. {self._listing()} Name it with --rating.")
        read_as = f"{table.name} was read as a log without ratings."
        if self._times_for_ratings:
            self.notes.append(f"{read_as} {self._times_advice(self._times_for_ratings)}")
        elif unused := self._others():
            self.notes.append(f"{read_as} It also has numbers in {_joined(unused)}. Name any ratings with --rating.")

    def _times_advice(self, column: str) -> str:
        position = self._table.columns.index(column) + 1
        return f"Column {position} looks like times. If it holds ratings, give --rating {position}."

    def _lists_advice(self) -> str:
        return "" if self._request.lists == "none" or self._table.has_header else f"{LIST_LINES} "

    def _model_override(self) -> dict[str, list[str]]:
        wanted = self._options.get("model_column")
        column = None if wanted is None else self._column(wanted)
        return {} if column is None else {"model": [column]}

    def _find_models(self) -> str | None:
        """Find the column that names each row's model. One that the job uses in another way is not it."""
        if self._options.get("model_column") == "none" or not self._table.has_header:
            return None
        used = {*self._roles.values(), *self._predicted, *map(self._column, self._request.keep)}
        ranks = {name: names.rank_for("model", name) for name in self._table.columns if name not in used}
        found = [name for tier in (0, 1) for name in ranks if ranks[name] == tier]
        if len(found) > 1 and ranks[found[0]] == ranks[found[1]]:
            self._raise(f"has {_joined(found)}, and either could name the models. Choose one with --model-column.")
        return found[0] if found else None

    def _add_witness(self) -> None:
        """Also read the column that can show a guess to be wrong."""
        is_sure = self._predictions or all(map(names.is_surely_prediction, self._predicted))
        if "rank" in self._roles and "rank" not in self._given and self._roles["rank"] not in (PLACE, ROW_ORDER):
            beside = [name for name in self._others() if names.rank_for("score", name) == 0]
        elif self._request.truth_name and not is_sure:
            beside = [name for name in self._others() if names.rank_for("rating", name) == 1]
        else:
            beside = []
        if beside:
            self._roles["witness"] = beside[0]

    def _others(self) -> list[str]:
        """Give the numeric columns that are no id, time or index."""
        table = self._table
        used = {*self._taken, *self._roles.values(), *self._predicted, *map(self._column, self._request.keep_as_ids)}
        if not table.has_header:
            times = [
                c for c in table.columns[3:] if table.is_integer(c) and all(len(cell) > 8 for cell in table.cells(c))
            ]
            used |= set(times)
        return [
            column
            for column in table.columns
            if column not in used
            and (table.is_numeric(column) or names.is_prediction(column))
            and not names.is_bookkeeping(column)
            and not names.roles_of(column) & {"user", "item", "timestamp"}
        ]

    def _find_predictions(self) -> list[str]:
        if self._predictions:
            return self._predictions
        others, truth = self._others(), names.plain(self._request.truth_name)
        ratings = [
            c
            for c in others
            if names.plain(c) == truth or (names.rank_for("rating", c) is not None and not names.is_prediction(c))
        ]
        named = [column for column in others if column.startswith(SAVED_PREFIX)]
        named = named or [column for column in others if names.is_prediction(column) and column not in ratings]
        if named:
            if passed := [column for column in others if column not in named + ratings]:
                self.notes.append(f"{self._table.name}: not scored: {_joined(passed)}. Add columns with --prediction.")
            return named
        models = [column for column in others if column not in ratings]
        if "rating" in self._roles and models:
            return models
        if len(others) > 1 and (ratings or not self._table.has_header):
            self._raise(f"has {_joined(others)}, and any could be the prediction. Choose with --prediction.")
        # Alone in a file of predictions, "rating" is one. "actual" never is.
        alone = [c for c in ratings if names.rank_for("rating", c)]
        alone = [c for c in alone if "rating" not in self._roles or names.plain(c) == "rating"]
        if not (models or alone) and "prediction" in self._request.required:
            raise self._missing("prediction")
        return models or alone

    def _find_order(self) -> dict[str, str]:
        for role in ("rank", "score"):
            if role in self._given:
                return {role: self._given[role][0]}
        others = self._others()
        if self._table.has_header:
            for role in ("rank", "score"):
                column = self._find(role)
                if column is not None and (names.plain(column) != "rating" or others == [column]):
                    return {role: column}
        if len(predicted := list(filter(names.is_prediction, others))) == 1:
            return {"score": predicted[0]}
        # Without a name, only a fraction shows that a number is no rank.
        if (
            len(others) == 1
            and not self._table.has_header
            and any(re.search(r"[.,]\d*[1-9]", cell) for cell in self._table.cells(others[0]))
        ):
            return {"score": others[0]}
        if self._options.get("in_order"):
            return {"rank": ROW_ORDER}
        return self._raise(
            "needs a column that orders each list. Name it with --score (highest first) or --rank (lowest first). "
            f"If each user's rows are in order, best first, give --in-order. {self._lists_advice()}" + self._listing()
        )

    def _note_positions(self) -> None:
        table, found = self._table, {role: self._find(role) for role in ("user", "item", "rating")}
        if self._request.role == "items" or found["user"] is None or found["item"] is None:
            return
        position = {role: table.columns.index(column) + 1 for role, column in found.items() if column}
        taken = [
            f"column {position[role]} as the {role} (such as {shown(next(iter(table.cells(column)), ''))})"
            for role, column in found.items()
            if column and (role != "rating" or role in self._roles)
        ]
        self.notes.append(
            f"{table.name} has no header, so this run took {', '.join(taken)}. "
            f"If the ids are the other way round, add --user {position['item']} --item {position['user']}."
        )

    def _missing(self, role: str) -> InputError:
        table = self._table
        if self._request.is_main and role in _POSITIONS and (wanted := self._options.get(role)) is not None:
            return lacking(table, role, str(wanted))
        dense = table.has_header and role != "prediction" and is_dense(table)
        advice = 'Name one "title".' if role == "title" else f"Name it with --{role}."
        if self._request.lone_role == "prediction" and role in ("user", "item"):
            advice = f"Name it with --{role}, or match on a column that the truth has too with --on."
        if role == "item" and self._request.lists and sum(map(str.isdecimal, table.columns)) > 1:
            dense, advice = False, "If each row is a user's list, give --layout lists."
        if role == "rating" and self._times_for_ratings:
            advice = self._times_advice(self._times_for_ratings)
        if role == "rating" and self._request.role in ("ratings", "test") and {"user", "item"} <= set(self._roles):
            advice += f" {_LOG}"
        if len(table.columns) == 1:
            advice = "If the separator was not recognised, give --separator."
        return InputError(f"{table.name} has no {role} column. {self._listing()} {DENSE if dense else advice}")

    def _listing(self) -> str:
        return _listing(self._table)

    def _raise(self, problem: str) -> NoReturn:
        raise InputError(f"{self._table.name} {problem}".strip())


def lacking(table: Table, role: str, column: Column) -> InputError:
    return InputError(f"{table.name} has no column {shown(column)} for --{role}. {_listing(table)}")


def _listing(table: Table) -> str:
    columns = table.columns
    return f"Its columns are {', '.join(map(shown, columns[:20]))}{' and more' if len(columns) > 20 else ''}."


def _joined(columns: Sequence[str]) -> str:
    return " and ".join(shown(column.strip()) for column in columns[:6])
