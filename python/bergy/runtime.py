"""The threads and memory that bergy may use in this process."""

from __future__ import annotations

from typing import NamedTuple

from bergy import _native
from bergy.exceptions import InvalidInputError

__all__ = ["Limits", "limits", "set_limits"]

_MOST = {"threads": 4096, "memory_limit": 10**18}


class Limits(NamedTuple):
    threads: int
    memory_limit: int
    """In bytes."""


def limits() -> Limits:
    """The limits in force, whether they were set or found on the machine."""
    return Limits(*_native.limits())


def set_limits(*, threads: int | None = None, memory_limit: int | None = None) -> None:
    """Limits all of bergy's work in this process together, from now on. Open connections keep their limits.

    `memory_limit` is in bytes. One that is left out goes back to its default: a thread for each core, and 80% of the
    memory, that the process may use.
    """
    for name, value in (("threads", threads), ("memory_limit", memory_limit)):
        if value is not None and (type(value) is not int or not 0 < value <= _MOST[name]):
            raise InvalidInputError(f"{name} is a whole number from 1 to {_MOST[name]}, and {value!r} is not")
    _native.set_limits(threads or 0, memory_limit or 0)
