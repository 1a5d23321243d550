"""Columns with a role other than input or target: weights, noise, groups, time, split, level."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.options import flag
from gpstudio.study.result import Flags, Floats, Integers
from gpstudio.tables.cells import as_text
from gpstudio.tables.inputs import TEST_WORDS, TRAIN_WORDS
from gpstudio.tables.names import name_key
from gpstudio.tables.table import kind_of

ROLES = ("weight", "noise_std", "group", "time", "split_column", "fidelity")


@dataclass(frozen=True)
class RoleColumns:
    """Reads and checks the role columns. A test file need not hold them."""

    frame: pd.DataFrame
    source_rows: Integers
    own: Flags  # the rows of the main file
    columns: dict[str, str]  # role -> column

    def row_name(self, position: int) -> Message:
        key = "findings.row" if self.own[position] else "findings.test-row"
        return message(key, row=int(self.source_rows[position]))

    def values(self, role: str) -> pd.Series:
        values = self.frame[self.columns[role]]
        self.refuse(role, "blank", values.isna().to_numpy())
        return values

    def refuse(self, role: str, reason: str, rows: Flags) -> None:
        for position in np.flatnonzero(rows & self.own)[:1]:
            raise GPStudioError(
                f"study.column.{reason}",
                option=flag(role),
                column=self.columns[role],
                row=int(self.source_rows[position]),
                value=self.frame[self.columns[role]].iloc[position],
            )

    def amounts(self, role: str) -> Floats | None:
        if role not in self.columns:
            return None
        amounts = np.asarray(pd.to_numeric(self.values(role), errors="coerce"), dtype=float)
        valid = np.isfinite(amounts) & (amounts >= 0)
        self.refuse(role, "not-amount", ~valid)
        # Only a refit on all rows reads a test file's amounts.
        return np.where(valid, amounts, np.median(amounts[valid]))

    def weightless(self) -> Flags:
        """The rows of the main file that a weight of 0 sets aside."""
        if "weight" not in self.columns:
            return np.zeros(len(self.frame), dtype=bool)
        return np.asarray(self.own & (self.frame[self.columns["weight"]] == 0))

    def take(self, rows: Flags) -> Self:
        frame = self.frame[rows].reset_index(drop=True)
        return replace(self, frame=frame, source_rows=self.source_rows[rows], own=self.own[rows])

    def time_ranks(self) -> Integers:
        """Each row's rank in time. A test file's rows without a time come last."""
        values = self.values("time")
        if kind_of(values) == "category":
            self.refuse("time", "not-time", self.own)
        return np.asarray(values.rank(method="dense", na_option="bottom"), dtype=np.intp)

    def groups(self) -> Integers:
        """Each row's group. A test file's rows without one stand alone."""
        # As text, since 7 in one file may be "7" in the other.
        codes, names = pd.factorize(self.values("group").map(as_text, na_action="ignore"))
        return np.where(codes < 0, len(names) + np.arange(len(codes)), codes)

    def test_rows(self) -> Flags | None:
        if "split_column" not in self.columns:
            return None
        words = self.values("split_column").map(name_key)
        self.refuse("split_column", "not-side", ~words.isin(TEST_WORDS + TRAIN_WORDS).to_numpy())
        return np.asarray(words.isin(TEST_WORDS))

    def refuse_crossing(self, is_test: Flags) -> None:
        """The user's own split must keep the promise of --group or --time."""
        if "group" in self.columns:
            groups = self.groups()
            self.refuse("group", "group-crosses", ~is_test & np.isin(groups, groups[is_test]))
        if "time" in self.columns and is_test.any():
            time_ranks = self.time_ranks()
            self.refuse("time", "time-crosses", ~is_test & (time_ranks > time_ranks[is_test].min()))
