"""One run's settings. The command, the web page and the reproduction script all build these."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from gamkit import limits
from gamkit.errors import GamkitError
from gamkit.messages import LANGUAGES, Message, msg

FAMILIES = (
    "gaussian", "binomial", "poisson", "quasipoisson", "quasibinomial", "negbin", "gamma", "tweedie", "beta",
)  # fmt: skip
LINKS = ("identity", "log", "logit", "probit", "cloglog")


@dataclass(frozen=True)
class Option:
    """How a setting is explained and read. `read` takes typed text or a Python value."""

    help: Message
    read: Callable[[Any], Any] = str
    expects: Message | None = None
    choices: tuple[str, ...] = ()
    kind: Literal["text", "column", "columns", "flag", "pairs"] = "text"


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def _setting(default: Any, option: Option) -> Any:
    return field(default=default, metadata={"option": option})


def _choice(text: Message, choices: tuple[str, ...]) -> Option:
    def read(value: Any) -> str:
        return choices[choices.index(str(value).strip().lower())]

    return Option(text, read, msg("one of {choices}", choices=choices), choices)


def _whole(text: Message, low: int, high: int, auto: bool = False) -> Option:
    def read(value: Any) -> int | str:
        if auto and _is_auto(value):
            return "auto"
        number = float(value)
        if not (low <= number <= high and number.is_integer()):
            raise ValueError
        return int(number)

    if auto:
        return Option(text, read, msg("auto, or a whole number from {low} to {high}", low=low, high=high))
    return Option(text, read, msg("a whole number from {low} to {high}", low=low, high=high))


def _number(text: Message, allowed: Callable[[float], bool], expects: Message) -> Option:
    def read(value: Any) -> float:
        if not allowed(float(value)):
            raise ValueError
        return float(value)

    return Option(text, read, expects)


def _flag(text: Message) -> Option:
    return Option(text, bool, kind="flag")


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() == "auto"


def _names(value: str | Iterable[str]) -> tuple[str, ...]:
    """Typed names are split at commas outside brackets and backticks, so that `height (m, sd)` is one."""
    if isinstance(value, str):
        parts = re.findall(r"(?:`[^`]*`|[(（][^()（）]*[)）]|[^,，])+", value)
        return tuple(dict.fromkeys(part.strip().strip("`") for part in parts if part.strip()))
    return tuple(dict.fromkeys(map(str, value)))


def _flattened(value: Any) -> list[float]:
    if isinstance(value, str):
        return [float(part) for part in re.split(r"[,，;\s]+", re.sub(r"[][()]", " ", value).strip())]
    if isinstance(value, Iterable):
        return [number for item in value for number in _flattened(item)]
    return [float(value)]


def _lam(value: Any) -> str | float | tuple[float, ...]:
    if _is_auto(value):
        return "auto"
    numbers = _flattened(value)
    if not all(0 <= number < math.inf for number in numbers):
        raise ValueError
    return numbers[0] if len(numbers) == 1 else tuple(numbers)


def _pairs(value: Any) -> tuple[tuple[str, str], ...]:
    if isinstance(value, Mapping):
        value = value.items()
    items = _names(value) if isinstance(value, str) else value
    pairs = [item.rsplit("=", 1) if isinstance(item, str) else item for item in items]
    return tuple((str(name).strip(), str(level).strip()) for name, level in pairs)


def _increment(value: Any) -> float | str:
    if str(value).strip().lower() == "iqr":
        return "iqr"
    if not 0 < float(value) < math.inf:
        raise ValueError
    return float(value)


@dataclass(frozen=True, kw_only=True)
class _Options:
    """Reads and checks each field through its option, so that no front end has rules of its own."""

    def __post_init__(self) -> None:
        for name in self.options():
            object.__setattr__(self, name, self.read(name, getattr(self, name)))

    @classmethod
    def options(cls) -> dict[str, Option]:
        """A class's own settings first, then those that it inherits."""
        order = [name for base in cls.__mro__ for name in vars(base).get("__annotations__", ())]
        found = {item.name: item.metadata["option"] for item in fields(cls)}
        return {name: found[name] for name in order if name in found}

    @classmethod
    def read(cls, name: str, value: Any) -> Any:
        declared = cls.__dataclass_fields__[name]
        if value is None or value is declared.default:
            return declared.default
        option: Option = declared.metadata["option"]
        try:
            return option.read(value)
        except (ValueError, TypeError):
            message = msg(
                "{option} must be {expected}, not '{value}'.",
                option=flag_of(name),
                expected=option.expects or msg("text"),
                value=str(value),
            )
            raise GamkitError(message, name) from None

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        if unknown := [name for name in values if name not in cls.options()]:
            raise GamkitError(msg("There is no setting named {names}.", names=unknown))
        return cls(**values)

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults: enough to build these settings again."""
        values = {name: getattr(self, name) for name in self.options()}
        return {name: value for name, value in values.items() if value != getattr(type(self), name)}


@dataclass(frozen=True, kw_only=True)
class FileSettings(_Options):
    """How to read the data file, and the language to answer in."""

    sheet: str | None = _setting(None, Option(msg("The workbook sheet that holds the data.")))
    encoding: str | None = _setting(None, Option(msg("A text file's encoding, such as gbk or utf-8.")))
    date_order: str | None = _setting(
        None, _choice(msg("Whether 01/02/2024 has the day first or the month first."), ("dmy", "mdy"))
    )
    decimal: str | None = _setting(
        None, _choice(msg("The decimal mark, where numbers such as 1,234 leave it open."), ("point", "comma"))
    )
    lang: str = _setting("en", _choice(msg("Language of messages, notes, charts and reports."), LANGUAGES))


@dataclass(frozen=True, kw_only=True)
class RunSettings(FileSettings):
    """What every kind of run folder needs."""

    alpha: float = _setting(
        0.05,
        _number(
            msg("Significance level; 0.05 gives 95% intervals."),
            lambda alpha: 0 < alpha < 1,
            msg("a number between 0 and 1"),
        ),
    )
    chart_format: str = _setting(
        "png", _choice(msg("Also write each chart as SVG or PDF, beside the PNG."), ("png", "svg", "pdf"))
    )


@dataclass(frozen=True, kw_only=True)
class Settings(RunSettings):
    target: str | None = _setting(None, Option(msg("The column to explain."), kind="column"))
    features: tuple[str, ...] = _setting(
        (), Option(msg("The columns that explain it; by default all usable ones."), _names, kind="columns")
    )
    categorical: tuple[str, ...] = _setting(
        (), Option(msg("Columns to treat as categories."), _names, kind="columns")
    )
    linear: tuple[str, ...] = _setting(
        (), Option(msg("Columns to fit as straight lines."), _names, kind="columns")
    )
    formula: str | None = _setting(
        None, Option(msg("The whole model, in place of the column options: y ~ s(x) + te(a, b) + group."))
    )
    family: str = _setting(
        "auto",
        _choice(
            msg("The target's distribution; auto is binomial for two values, else gaussian."),
            ("auto", *FAMILIES),
        ),
    )
    link: str | None = _setting(
        None, _choice(msg("The link function, if not the family's usual one."), LINKS)
    )
    event: str | None = _setting(None, Option(msg("The value of a two-valued target that counts as 1.")))
    weights: str | None = _setting(
        None, Option(msg("A column of weights; for binomial, the number of trials."), kind="column")
    )
    offset: str | None = _setting(None, Option(msg("An offset on the link scale, such as log(population).")))
    select: bool = _setting(False, _flag(msg("Let the fit shrink a whole smooth term away.")))
    n_splines: int | str = _setting(
        "auto", _whole(msg("B-splines per smooth: the most it can bend."), 2, limits.BASIS_SIZE, auto=True)
    )
    spline_degree: int = _setting(3, _whole(msg("Degree of the B-splines; 3 is cubic."), 1, 5))
    lam: str | float | tuple[float, ...] = _setting(
        "auto",
        Option(
            msg("Smoothing penalty; auto chooses one for each smooth by REML."),
            _lam,
            msg("auto, a number that is not negative, or a list of them"),
        ),
    )
    train_ratio: float = _setting(
        0.8,
        _number(
            msg("Share of rows used for fitting; the rest test the fit."),
            lambda ratio: 0 < ratio <= 1,
            msg("a number above 0 and at most 1"),
        ),
    )
    seed: int = _setting(42, _whole(msg("Seed of the random split."), 0, 2**32 - 1))
    cv: int | None = _setting(
        None, _whole(msg("Also cross-validate the metrics, with this many folds."), 2, limits.FOLDS)
    )
    reference: tuple[tuple[str, str], ...] = _setting(
        (),
        Option(
            msg("The value that a feature's effect is measured against, as x=50; by default its median."),
            _pairs,
            msg("a column and a value, as in x=50"),
            kind="pairs",
        ),
    )
    threshold: str | None = _setting(
        None, Option(msg("A feature in whose effect to look for a breakpoint."), kind="column")
    )
    simultaneous: bool = _setting(
        False, _flag(msg("Bands that hold for a whole curve at once, not point by point."))
    )
    observation_intervals: bool = _setting(
        False, _flag(msg("Also give each row an interval for a new observation, beside that for its mean."))
    )
    minimal: bool = _setting(False, _flag(msg("Leave out the two reports and the extra charts.")))
    scheduler: str | None = _setting(None, Option(msg("Address of a Dask scheduler, to fit on its cluster.")))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.target and not self.formula:
            raise GamkitError(msg("Name the column to explain with --target, or give a --formula."), "target")
        for name in ("features", "categorical", "linear"):
            if self.formula and getattr(self, name):
                message = msg("Give either --formula or {option}, not both.", option=flag_of(name))
                raise GamkitError(message, "formula")
        if isinstance(self.n_splines, int) and self.n_splines <= self.spline_degree:
            message = msg(
                "--n-splines must be at least {least} at this degree.", least=self.spline_degree + 1
            )
            raise GamkitError(message, "n_splines")


@dataclass(frozen=True, kw_only=True)
class LagSettings(RunSettings):
    target: str | None = _setting(None, Option(msg("The column to explain."), kind="column"))
    exposure: str = _setting("", Option(msg("The column whose lagged effects are wanted."), kind="column"))
    time: str = _setting("", Option(msg("The column of dates, or of day numbers."), kind="column"))
    formula: str | None = _setting(
        None, Option(msg("The target and what to adjust for: death ~ s(time, k=100) + s(temp)."))
    )
    max_lag: int = _setting(7, _whole(msg("The longest lag, in days."), 0, limits.LAG))
    increment: float | str = _setting(
        "iqr",
        Option(
            msg("The rise in exposure that each risk is for: a number, or iqr."),
            _increment,
            msg("a positive number, or iqr"),
        ),
    )
    family: str = _setting(
        "quasipoisson", _choice(msg("The target's distribution."), ("quasipoisson", "poisson", "negbin"))
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("exposure", "time", "formula"):
            if not getattr(self, name):
                raise GamkitError(msg("{option} is required.", option=flag_of(name)), name)
