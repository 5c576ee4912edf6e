"""Charts. Tables become plots of plain numbers and text, which any process can then draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gamkit.messages import Message

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gamkit.model.features import Feature


@dataclass(frozen=True)
class Chart:
    """A chart in a run folder. The picture has no title of its own: `title` is its caption.

    The kinds are fit_vs_true, roc, prob_curve, resid_hist, resid_qq, resid_acf, resid_pacf, overview,
    forest and lags; pd, effect, difference and threshold, whose `subject` is a feature; and contour, surface
    and random, whose `subject` is a term.
    """

    name: str
    kind: str
    subject: str | None
    title: Message
    path: str  # of the PNG, relative to the run folder


def dependence_figure(features: Sequence["Feature"], target: str, event: str | None, lang: str) -> "Figure":
    """The partial dependence on each feature, a panel each."""
    from gamkit.report.charts.drawing import figure_of
    from gamkit.report.charts.effects import dependence_grid

    return figure_of(dependence_grid(features, target, event, lang))
