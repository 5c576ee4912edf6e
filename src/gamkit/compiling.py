"""Compiles each kernel once, for one signature, and says so when that takes a while."""

import threading
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

import numba
from numba.core import event

from gamkit.messages import msg
from gamkit.progress import announce

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Kernels allocate nothing, and with reference counts on, their loops pay for atomic updates.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}
_lock = threading.Lock()
INTEGER, FLOAT = numba.types.intp, numba.types.float64


def array(dimensions: int, dtype: str = "float64", written: bool = False) -> Any:
    return numba.types.Array(getattr(numba.types, dtype), dimensions, "C", readonly=not written)


class _Announcer(event.Listener):
    def on_start(self, _: Any) -> None:
        announce(msg("Compiling the numerical kernels (first run only, about ten seconds)"))

    def on_end(self, _: Any) -> None:
        pass


class Kernel(Generic[Arguments, Result]):
    def __init__(self, function: Callable[Arguments, Result], signature: tuple[Any, ...]) -> None:
        self._function = function
        self._signature = signature
        self._compiled: Callable[Arguments, Result] | None = None

    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return (self._compiled or self._compile())(*arguments, **keywords)

    def _compile(self) -> Callable[Arguments, Result]:
        with _lock, event.install_listener("numba:compile", _Announcer()):
            if self._compiled is None:
                try:
                    self._compiled = numba.njit(self._signature, cache=True, **_OPTIONS)(self._function)
                except RuntimeError:  # neither the install nor the user's cache folder can be written
                    self._compiled = numba.njit(self._signature, **_OPTIONS)(self._function)
        return self._compiled


def subroutine(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A function that only kernels call."""
    compiled: Callable[Arguments, Result] = numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)
    return compiled


def kernel(*signature: Any) -> Callable[[Callable[Arguments, Result]], Kernel[Arguments, Result]]:
    return lambda function: Kernel(function, signature)
