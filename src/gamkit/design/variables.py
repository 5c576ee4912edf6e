"""Evaluates a formula's variables on rows. Each result is kept under the variable's own text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import ddot

from gamkit.arrays import Floats, Mask
from gamkit.data.chunk import Chunk, Kind, Labels, Values, missing
from gamkit.data.dataset import few
from gamkit.errors import GamkitError
from gamkit.formula.syntax import NEGATION, Column, Factor, Number, Variable, columns_in, plain_name
from gamkit.messages import msg

# No variable's text starts with a tilde.
RESPONSE, WEIGHTS, OFFSET = "~response", "~weights", "~offset"
_LARGEST = 1e100  # beyond this, squares and penalties overflow

_OPERATIONS: dict[str, Callable[..., Floats]] = {
    "abs": np.abs, "ceiling": np.ceil, "cos": np.cos, "exp": np.exp, "floor": np.floor, "log": np.log,
    "log10": np.log10, "log1p": np.log1p, "log2": np.log2, "pmax": np.maximum, "pmin": np.minimum,
    "sin": np.sin, "sqrt": np.sqrt, "tan": np.tan, NEGATION: np.negative, "+": np.add, "-": np.subtract,
    "*": np.multiply, "/": np.divide, "^": np.power, "<": np.less, "<=": np.less_equal, ">": np.greater,
    ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal,
}  # fmt: skip


def is_factor(variable: Variable, kinds: Mapping[str, Kind]) -> bool:
    return isinstance(variable, Factor) or (isinstance(variable, Column) and kinds[variable.name] == "labels")


def evaluate(variable: Variable, chunk: Chunk) -> Values:
    if isinstance(variable, Factor):
        values = evaluate(variable.of, chunk)
        return values if isinstance(values, Labels) else Labels.of_numbers(values)
    if isinstance(variable, Column):
        return chunk.columns[variable.name]
    if isinstance(variable, Number):
        return np.full(len(chunk), variable.value)
    arguments = [numbers(argument, chunk) for argument in variable.arguments]
    with np.errstate(all="ignore"):
        result = _OPERATIONS[variable.function](*arguments)
    return np.where(np.isnan(arguments).any(axis=0), np.nan, result)


def numbers(expression: Variable, chunk: Chunk) -> Floats:
    """Categories count as numbers where they spell them, or are True and False."""
    values = evaluate(expression, chunk)
    if not isinstance(values, Labels):
        return values
    spelled = np.array([*map(spelled_number, values.names), np.nan])[values.codes]
    if (words := np.isnan(spelled) & (values.codes >= 0)).any():
        row = int(words.argmax())
        message = msg(
            "'{column}' must hold numbers here, but row {row} has the text '{text}'.",
            column=plain_name(expression),
            row=int(chunk.rows[row]) + 1,
            text=values.names[values.codes[row]],
        )
        raise GamkitError(message, "data")
    return spelled


def spelled_number(text: str) -> float:
    try:
        return float({"True": "1", "False": "0"}.get(text, text))
    except ValueError:
        return np.nan


def complete_rows(chunk: Chunk, columns: Sequence[str]) -> Mask:
    complete = np.ones(len(chunk), bool)
    for name in columns:
        complete &= ~missing(chunk.columns[name])
    return complete


def first_rows(chunk: Chunk, bad: Mask) -> list[object]:
    return few((chunk.rows[bad][:6] + 1).tolist())


@dataclass(frozen=True)
class Evaluation:
    """Drops incomplete rows and rows of no weight, and gives each variable under its key."""

    columns: tuple[str, ...]
    variables: Mapping[str, Variable]
    numeric: frozenset[str]  # keys that must be numbers even if their column is text

    def __call__(self, chunk: Chunk) -> Chunk:
        # A finite sum of squares rules out missing, infinite and enormous values in one quick sweep.
        suspect = [name for name in self.columns if not _is_ordinary(chunk.columns[name])]
        if suspect:
            chunk = chunk.where(complete_rows(chunk, suspect))
        if WEIGHTS in self.variables:
            weights = self._values(WEIGHTS, chunk, suspect)
            assert not isinstance(weights, Labels)
            if (weights < 0).any():
                message = msg(
                    "Weights cannot be negative, but '{column}' is in rows {rows}.",
                    column=plain_name(self.variables[WEIGHTS]),
                    rows=first_rows(chunk, weights < 0),
                )
                raise GamkitError(message, "weights")
            chunk = chunk.where(weights > 0)
        return Chunk({key: self._values(key, chunk, suspect) for key in self.variables}, chunk.rows)

    def _values(self, key: str, chunk: Chunk, suspect: Sequence[str]) -> Values:
        variable = self.variables[key]
        if isinstance(variable, Factor):
            inner = evaluate(variable.of, chunk)
            if not isinstance(inner, Labels):
                require_finite(variable, inner, chunk)
            return evaluate(variable, chunk)
        values = numbers(variable, chunk) if key in self.numeric else evaluate(variable, chunk)
        if not isinstance(values, Labels) and (not isinstance(variable, Column) or variable.name in suspect):
            require_finite(variable, values, chunk)
        return values


def _is_ordinary(values: Values) -> bool:
    return not isinstance(values, Labels) and len(values) > 0 and ddot(values, values) < _LARGEST


def require_finite(variable: Variable, values: Floats, chunk: Chunk) -> None:
    """A value may be missing only because a column that it is made from is."""
    if (
        not _is_ordinary(values)
        and (bad := ~(np.abs(values) < _LARGEST) & complete_rows(chunk, columns_in(variable))).any()
    ):
        message = msg(
            "'{column}' is infinite or undefined in rows {rows}. Correct those values or leave them empty.",
            column=plain_name(variable),
            rows=first_rows(chunk, bad),
        )
        raise GamkitError(message, "data")
