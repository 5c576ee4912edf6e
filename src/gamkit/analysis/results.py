"""What a run found, as plain tables. Writers format and draw these, and compute no statistics."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import polars as pl

from gamkit.messages import Message, Note
from gamkit.model.checks import Check
from gamkit.model.features import Feature, Position
from gamkit.model.model import Model
from gamkit.model.threshold import Threshold
from gamkit.settings import LagSettings, Settings


@dataclass(frozen=True)
class Entry:
    """A row of the Parameters or the Estimation sheet. None is a value that does not exist for this run."""

    name: str
    value: str | float | int | bool | None
    description: Message


@dataclass(frozen=True)
class Input:
    """What was read: a file, or a folder or pattern of Parquet files."""

    path: Path
    size: int
    sha256: str
    # The bytes that were hashed, by file name, for repro_inputs; empty above limits.COPIED_INPUT_BYTES.
    copies: Mapping[str, bytes] = field(repr=False)


@dataclass(frozen=True)
class Forecast:
    """Every training and test row in file order, a batch at a time because there may be too many to hold."""

    n_rows: int
    # row, set, actual, predicted, lower, upper, residual, extrapolated; observation_lower and _upper if asked
    batches: Callable[[], Iterator[pl.DataFrame]]


@dataclass(frozen=True)
class Fitted:
    """What the charts of fit and residuals show."""

    rows: pl.DataFrame  # the forecast's columns
    sampled: bool  # whether `rows`, `residuals` and `roc` come from a sample of the rows
    residuals: pl.Series  # of the training rows, as the normality test uses them
    residual_kind: Literal["response", "quantile", "deviance"]
    correlogram: pl.DataFrame  # lag (from 1), acf, pacf, bound (± for white noise)
    roc: pl.DataFrame | None  # set, false_positive_rate, true_positive_rate; for a two-valued target
    calibration: pl.DataFrame | None  # set, predicted, observed, lower, upper, n; for a two-valued target


@dataclass(frozen=True)
class Surface:
    """Partial dependence on the first two features of a tensor term, on a full grid with `x` slowest."""

    term: str
    x: str
    y: str
    table: pl.DataFrame  # x, y, predicted, lower, upper, supported (whether training rows lie near)


@dataclass(frozen=True)
class Turn:
    """The highest or lowest point of a curve, where that is inside the feature's range."""

    kind: Literal["peak", "trough"]
    at: Position
    lower: Position
    upper: Position


@dataclass(frozen=True)
class Finding:
    """What can be said of one term. Ranges and turns are given only for a term that `matters`."""

    term: str
    feature: str  # several are joined with ":"
    level: str | None
    kind: Literal["smooth", "linear", "categorical", "interaction", "random"]
    reliable: bool  # false after separation, aliasing or no convergence: then nothing may be claimed
    p_value: float | None
    p_nonlinear: float | None
    matters: bool
    nonlinear: bool
    share: float  # of the explained deviance; the shares add up to 1
    rises: tuple[tuple[Position, Position], ...]
    falls: tuple[tuple[Position, Position], ...]
    turns: tuple[Turn, ...]


@dataclass(frozen=True, repr=False)
class Run:
    """What every run folder records."""

    input: Input
    parameters: tuple[Entry, ...]
    notes: tuple[Note, ...]  # most pressing first

    def write(self, out: str | Path | None = None) -> Path:
        """Write the run folder, whole or not at all, and return where it is."""
        from gamkit.report.folder import write_run

        return write_run(self, out)


def most_pressing_first(notes: Iterable[Note]) -> tuple[Note, ...]:
    return tuple(sorted(notes, key=lambda note: not note.important))


@dataclass(frozen=True, repr=False)
class Analysis(Run):
    settings: Settings  # as given; `parameters` has what was decided
    model: Model
    target: str
    event: str | None  # the outcome counted as 1, for a two-valued target
    measure: Literal["difference", "odds_ratio", "rate_ratio", "mean_ratio", "link_difference"]
    estimation: tuple[Entry, ...]
    coefficients: pl.DataFrame  # term, name, estimate, se, t, p_value, lower, upper, kind
    terms: (
        pl.DataFrame
    )  # term, k, edf, lam, statistic, p_value, p_nonlinear; lam is a list if any has several
    diagnostics: tuple[Check, ...]
    forecast: Forecast
    fitted: Fitted
    features: tuple[Feature, ...]
    surfaces: tuple[Surface, ...]
    random_effects: pl.DataFrame  # term, level, estimate, se, lower, upper; on the link scale
    # term, name, estimate, lower, upper, p_value: `measure` per unit, or against the first level
    parametric_effects: pl.DataFrame
    findings: tuple[Finding, ...]
    threshold: Threshold | None
    # model, formula, family, n, edf, deviance, deviance_explained, aic, delta_aic, bic, p_value:
    # this model and its straight-line GLM. None in a minimal run, and where there is no smooth.
    comparison: pl.DataFrame | None


@dataclass(frozen=True, repr=False)
class LagAnalysis(Run):
    settings: LagSettings
    target: str
    increment: float
    # kind ("single" or "average"), lag, label ("lag 2", "lag 0-2"), n, estimate, se, p_value,
    # relative_risk, lower, upper, percent_change, percent_lower, percent_upper
    table: pl.DataFrame
