"""What the command shows while it works, and when it cannot."""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gamkit.messages import Message
from gamkit.progress import listening

if TYPE_CHECKING:
    from rich.console import Console

_QUIET_SECONDS = 1.5  # work that is over this soon needs no commentary


def console(stderr: bool = False) -> "Console":
    """Square brackets and colons in users' text mean nothing to it."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Control characters in a name would be commands to the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def complain(message: Message, lang: str) -> None:
    print(printable(message.render(lang)), file=sys.stderr)


class _Commentary:
    """Each stage is named once, on a line of its own, which reads as well in a log as on a screen."""

    def __init__(self, lang: str) -> None:
        self._lang, self._lock = lang, threading.Lock()
        self._shown: set[str] = set()
        self._current: str | None = None
        self._speaking = self._over = False
        self._timer = threading.Timer(_QUIET_SECONDS, self._speak)

    def hear(self, stage: Message) -> None:
        with self._lock:
            if self._current is None:
                self._timer.start()
            self._current = printable(stage.render(self._lang))
            self._show()

    def end(self) -> None:
        with self._lock:
            self._over = True
            self._timer.cancel()

    def _speak(self) -> None:
        with self._lock:
            self._speaking = True
            self._show()

    def _show(self) -> None:
        if self._speaking and not self._over and self._current and self._current not in self._shown:
            self._shown.add(self._current)
            print(f"{self._current} ...", file=sys.stderr, flush=True)


@contextmanager
def showing_progress(lang: str) -> Iterator[None]:
    commentary = _Commentary(lang)
    try:
        with listening(commentary.hear):
            yield
    finally:
        commentary.end()
