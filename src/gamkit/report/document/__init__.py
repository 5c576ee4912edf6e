"""The written report: one document, rendered as a web page and as a Word file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gamkit.analysis.results import Analysis
    from gamkit.report.charts import Chart


def write_reports(analysis: Analysis, charts: Sequence[Chart], folder: Path) -> None:
    """Write report.html and report.docx in the run's language. The charts' files must be in `folder`."""
