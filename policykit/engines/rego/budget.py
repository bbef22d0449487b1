"""Limits on the work and memory of one evaluation."""

import time
from contextvars import ContextVar
from typing import NamedTuple

from policykit.engines.rego.errors import HaltError

ITEM_BYTES = 64
"""What one member of a collection is taken to cost."""
_STEPS_BETWEEN_CLOCK_READS = 2_000


class Limits(NamedTuple):
    steps: int = 50_000_000
    """Members visited and functions called. Counted, so that the outcome repeats."""
    memory: int = 512 * 1024 * 1024
    """An estimate of the bytes of all values built, whether or not they are kept."""
    seconds: float = 20.0
    """Processor time: the backstop for work that steps measure badly."""


class Budget:
    """What is left of the limits. Inside its `with` block, it is the running one."""

    __slots__ = ("_deadline", "_limits", "_memory", "_next_check", "_steps", "_token", "now_ns")

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._steps = self._memory = 0
        self._next_check = min(limits.steps, _STEPS_BETWEEN_CLOCK_READS)
        self._deadline = time.thread_time() + limits.seconds
        self.now_ns = time.time_ns()

    def __enter__(self) -> "Budget":
        self._token = _current.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _current.reset(self._token)

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > self._next_check:
            limits = self._limits
            if self._steps > limits.steps:
                raise HaltError(f"the rule took more than its budget of {limits.steps:,} steps")
            if time.thread_time() > self._deadline:
                raise HaltError(f"the rule took more than its budget of {limits.seconds:g} seconds")
            self._next_check = min(limits.steps, self._steps + _STEPS_BETWEEN_CLOCK_READS)

    def allocate(self, size: int) -> None:
        self._memory += size
        if self._memory > self._limits.memory:
            megabytes = self._limits.memory // 2**20
            raise HaltError(f"the rule built more than its budget of {megabytes} MB of values")
        self.spend(size // ITEM_BYTES)


# Built-ins are plain functions of their operands; they find the running budget here.
_current: ContextVar[Budget] = ContextVar("budget")
current = _current.get


def spend(steps: int) -> None:
    if budget := _current.get(None):
        budget.spend(steps)


def allocate(size: int) -> None:
    """To be called before building a value that can be much larger than its parts."""
    if budget := _current.get(None):
        budget.allocate(size)
