"""Limits on the work and memory of one evaluation."""

import time
from contextvars import ContextVar
from typing import Any, NamedTuple

from msgspec import Struct, field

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


class Budget(Struct, eq=False):
    """What is left of the limits. Inside its `with` block, it is the running one."""

    _limits: Limits
    fuel: int = _STEPS_BETWEEN_CLOCK_READS
    """The steps left until `refuel` is due. The hottest loops take from it themselves."""
    now_ns: int = field(default_factory=time.time_ns)
    _began: int = field(default_factory=time.monotonic_ns)
    _steps: int = _STEPS_BETWEEN_CLOCK_READS
    _memory: int = 0
    _deadline: float | None = None
    _token: Any = None

    def __enter__(self) -> "Budget":
        if self._limits.steps < self.fuel:
            self._steps = self.fuel = self._limits.steps
        self._token = _current.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _current.reset(self._token)

    @property
    def spent(self) -> int:
        return self._steps - self.fuel

    def spend(self, steps: int) -> None:
        self.fuel -= steps
        if self.fuel < 0:
            self.refuel()

    def refuel(self) -> None:
        limits, spent = self._limits, self.spent
        if spent > limits.steps:
            raise HaltError(f"the rule took more than its budget of {limits.steps:,} steps")
        if self._deadline is None:
            # The processor's clock is dear to read, and most queries end before this.
            elapsed = (time.monotonic_ns() - self._began) / 1e9
            self._deadline = time.thread_time() + limits.seconds - elapsed
        if time.thread_time() > self._deadline:
            raise HaltError(f"the rule took more than its budget of {limits.seconds:g} seconds")
        self.fuel = min(limits.steps - spent, _STEPS_BETWEEN_CLOCK_READS)
        self._steps = spent + self.fuel

    def allocate(self, size: int) -> None:
        self._memory += size
        if self._memory > self._limits.memory:
            megabytes = self._limits.memory // 2**20
            raise HaltError(f"the rule built more than its budget of {megabytes} MB of values")
        self.fuel -= size // ITEM_BYTES
        if self.fuel < 0:
            self.refuel()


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
