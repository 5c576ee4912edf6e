"""The syntax tree. `str` of any node is text that parses back to an equal node."""

import re
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import lru_cache
from typing import Any, Literal, TypeAlias, TypeVar, cast

# A bare name is anything but spaces and punctuation (the full-width kind too), so that any script will do.
_RESERVED = r"\s\x00-\x1f!-\-/:-@\[-^`{-~（），～＋＊：＝“”‘’"
BARE_NAME = rf"(?!\.?[0-9])[^{_RESERVED}]+"
_BARE_NAME = re.compile(BARE_NAME)

FUNCTIONS = {
    "abs": 1, "ceiling": 1, "cos": 1, "exp": 1, "floor": 1, "log": 1, "log10": 1, "log1p": 1, "log2": 1,
    "pmax": 2, "pmin": 2, "sin": 1, "sqrt": 1, "tan": 1,
}  # fmt: skip
PRECEDENCE = {"<": 1, "<=": 1, ">": 1, ">=": 1, "==": 1, "!=": 1, "+": 2, "-": 2, "*": 3, "/": 3, "^": 5}
NEGATION = "negative"
NEGATION_PRECEDENCE = 4

Node = TypeVar("Node")


def number_text(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


@lru_cache(maxsize=4096)
def _quoted(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) and name != "." else "`" + name.replace("`", "``") + "`"


@dataclass(frozen=True)
class Column:
    name: str

    def __str__(self) -> str:
        return _quoted(self.name)


@dataclass(frozen=True)
class Number:
    value: float

    def __str__(self) -> str:
        return number_text(self.value)


@dataclass(frozen=True)
class Call:
    """A function from FUNCTIONS, an operator from PRECEDENCE, or NEGATION."""

    function: str
    arguments: tuple["Expression", ...]

    def __str__(self) -> str:
        if self.function in FUNCTIONS:
            return f"{self.function}({', '.join(map(str, self.arguments))})"
        if self.function == NEGATION:
            return "-" + _bracketed(self.arguments[0], NEGATION_PRECEDENCE)
        level = PRECEDENCE[self.function]
        left, right = self.arguments
        if self.function == "^":
            return f"{_bracketed(left, level + 1)}^{_bracketed(right, NEGATION_PRECEDENCE)}"
        return f"{_bracketed(left, level)} {self.function} {_bracketed(right, level + 1)}"


Expression: TypeAlias = Column | Number | Call


@dataclass(frozen=True)
class Factor:
    """An expression read as categories, even if it is a number."""

    of: Expression

    def __str__(self) -> str:
        return f"factor({self.of})"


Variable: TypeAlias = Expression | Factor


@dataclass(frozen=True)
class Parametric:
    """A linear or categorical term, or the interaction of several."""

    variables: tuple[Variable, ...]

    @property
    def label(self) -> str:
        return ":".join(map(plain_name, self.variables))

    def __str__(self) -> str:
        return ":".join(f"I({part})" if _is_arithmetic(part) else str(part) for part in self.variables)


@dataclass(frozen=True)
class Smooth:
    """`k` has one size per variable, or is None for the default. A `period` makes the smooth cyclic."""

    kind: Literal["s", "te", "ti"]
    variables: tuple[Expression, ...]
    k: tuple[int, ...] | None = None
    by: Variable | None = None
    period: tuple[float, float] | None = None

    @property
    def label(self) -> str:
        return f"{self.kind}({','.join(map(plain_name, self.variables))})"

    def __str__(self) -> str:
        parts = [str(variable) for variable in self.variables]
        if self.k:
            parts.append(f"k={self.k[0]}" if len(set(self.k)) == 1 else f"k=c{self.k}")
        if self.period:
            parts.append(f'bs="cc", period=({", ".join(map(number_text, self.period))})')
        if self.by:
            parts.append(f"by={self.by}")
        return f"{self.kind}({', '.join(parts)})"


@dataclass(frozen=True)
class RandomEffect:
    variables: tuple[Variable, ...]

    @property
    def label(self) -> str:
        return f"s({','.join(map(plain_name, self.variables))})"

    def __str__(self) -> str:
        return f's({", ".join(map(str, self.variables))}, bs="re")'


Term: TypeAlias = Parametric | Smooth | RandomEffect


@dataclass(frozen=True)
class Formula:
    """With `failures`, the response counts successes, as in R's `cbind(successes, failures)`."""

    response: Expression
    terms: tuple[Term, ...]
    offsets: tuple[Expression, ...] = ()
    failures: Expression | None = None

    def __str__(self) -> str:
        left = f"cbind({self.response}, {self.failures})" if self.failures else str(self.response)
        right = [*map(str, self.terms), *(f"offset({offset})" for offset in self.offsets)]
        return f"{left} ~ {' + '.join(right) or 1}"

    @property
    def variables(self) -> list[Variable]:
        """Those of the terms, each as often as it is used."""
        return [variable for term in self.terms for variable in variables_of(term)]

    @property
    def features(self) -> list[str]:
        return columns_in(*self.variables)

    @property
    def outcomes(self) -> list[str]:
        return columns_in(self.response, *filter(None, [self.failures]))

    @property
    def columns(self) -> list[str]:
        return columns_in(self.response, self.failures or self.response, *self.variables, *self.offsets)


def variables_of(term: Term) -> tuple[Variable, ...]:
    return (*term.variables, term.by) if isinstance(term, Smooth) and term.by else term.variables


def columns_in(*variables: Variable) -> list[str]:
    names: dict[str, None] = {}
    for variable in variables:
        if isinstance(variable, Column):
            names[variable.name] = None
        elif not isinstance(variable, Number):
            parts = (variable.of,) if isinstance(variable, Factor) else variable.arguments
            names |= dict.fromkeys(columns_in(*parts))
    return list(names)


def renamed(node: Node, rename: Callable[[str], str]) -> Node:
    """A formula, or any part of one, with each column's name passed through `rename`."""
    changed: Any = node
    if isinstance(node, Column):
        changed = Column(rename(node.name))
    elif isinstance(node, tuple):
        changed = tuple(renamed(item, rename) for item in node)
    elif is_dataclass(node):
        changed = type(changed)(*(renamed(value, rename) for value in vars(node).values()))
    return cast(Node, changed)


def plain_name(variable: Variable) -> str:
    """As a table shows it: a column's own name, without quoting or `factor`."""
    if isinstance(variable, Factor):
        return plain_name(variable.of)
    return variable.name if isinstance(variable, Column) else str(variable)


def _is_arithmetic(variable: Variable) -> bool:
    return isinstance(variable, Call) and variable.function not in FUNCTIONS


def _bracketed(expression: Expression, least: int) -> str:
    if isinstance(expression, Call) and _is_arithmetic(expression):
        level = PRECEDENCE.get(expression.function, NEGATION_PRECEDENCE)
        if level < least:
            return f"({expression})"
    return str(expression)
