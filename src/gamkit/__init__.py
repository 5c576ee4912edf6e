"""Generalized additive models, from a spreadsheet to the tables, charts and text of a paper."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gamkit.errors import GamkitError
from gamkit.version import __version__

if TYPE_CHECKING:
    from gamkit.analysis.lags import lags
    from gamkit.analysis.run import analyze
    from gamkit.model.comparison import compare
    from gamkit.model.fitting import fit
    from gamkit.model.model import Model, load
    from gamkit.model.threshold import threshold

__all__ = ["GamkitError", "Model", "__version__", "analyze", "compare", "fit", "lags", "load", "threshold"]

# Loaded on first use, so that `gamkit --help` does not wait for the numerical stack.
_HOMES = {
    "Model": "model.model",
    "analyze": "analysis.run",
    "compare": "model.comparison",
    "fit": "model.fitting",
    "lags": "analysis.lags",
    "load": "model.model",
    "threshold": "model.threshold",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gamkit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"gamkit.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
