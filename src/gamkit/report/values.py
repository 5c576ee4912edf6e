"""Values as short text, for labels and cells."""

import math
from datetime import date, datetime, time


def value_text(value: float | date | str) -> str:
    """Five significant digits, without an exponent at everyday sizes."""
    if isinstance(value, datetime):
        return value.isoformat(" ", "minutes") if value.time() != time() else value.date().isoformat()
    if isinstance(value, date | str):
        return str(value)
    return f"{value:.0f}" if math.isfinite(value) and 1e5 <= abs(value) < 1e15 else f"{value:z.5g}"
