"""Lets long work say what it is doing, to whoever is listening."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gamkit.messages import Message

_listener: ContextVar[Callable[[Message], None] | None] = ContextVar("listener", default=None)


def announce(stage: Message) -> None:
    if listener := _listener.get():
        listener(stage)


@contextmanager
def listening(listener: Callable[[Message], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
