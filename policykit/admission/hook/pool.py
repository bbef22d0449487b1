"""Hands questions to worker processes, and kills a worker that takes too long."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec import Struct

from policykit.admission.hook.crew import Nursery, Worker
from policykit.admission.hook.questions import Lapse, Question

_SLOW_SECONDS = 0.05
_BATCH_SECONDS = 1
_BATCH = 32
_SMALL_BYTES = 16 * 1024


class _Task(Struct, eq=False):
    question: Question
    then: Callable[[bytes | Lapse], None] | None
    """None once it has been called."""
    asked: float
    alone: bool

    def settle(self, answer: bytes | Lapse) -> None:
        if then := self.then:
            self.then = None
            then(answer)


class _Shift(Struct, eq=False):
    tasks: Sequence[_Task]
    began: float
    slow: bool = False


class Pool:
    """The workers of one set of rules.

    Small jobs that arrive together go to a worker together, as waking it costs more than judging
    one. If such a batch is slow or crashes, each job is asked again alone, and its first answer
    counts. So only a job that ran alone is ever blamed.

    One worker runs for each processor but the hook's own. One with a large job, or that turns out
    slow, does not count, so that others start beside it, up to `size`.
    """

    def __init__(self, nursery: Nursery, size: int, timeout: float) -> None:
        self.nursery = nursery
        self._size, self._timeout = size, timeout
        self._lanes = max((os.cpu_count() or 1) - 1, 1)
        self._waiting: deque[_Task] = deque()
        self._idle: list[Worker] = []
        self._busy: dict[Worker, _Shift] = {}
        self._ticker: asyncio.TimerHandle | None = None

    def ask(self, question: Question, then: Callable[[bytes | Lapse], None]) -> None:
        """`then` is called once, with what `read_answer` reads or with why there is nothing."""
        alone = len(question.body) > _SMALL_BYTES or question.failure is not None
        task = _Task(question, then, time.monotonic(), alone)
        if not self._waiting or question.failure:
            self._loop.call_soon(self._dispatch)
        (self._waiting.appendleft if question.failure else self._waiting.append)(task)
        self._ticker = self._ticker or self._loop.call_later(_SLOW_SECONDS, self._tick)

    async def retire(self) -> None:
        """Answers what was asked, and then ends every process."""
        while self._busy or self._waiting:
            await asyncio.sleep(_SLOW_SECONDS)
        await asyncio.to_thread(self.nursery.close)

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        return asyncio.get_running_loop()

    def _dispatch(self) -> None:
        slow = sum(shift.slow for shift in self._busy.values())
        while len(self._busy) < min(self._lanes + slow, self._size) and (tasks := self._take()):
            worker = self._idle.pop() if self._idle else Worker(self.nursery, self._reported)
            is_large = len(tasks[0].question.body) > _SMALL_BYTES
            self._busy[worker] = _Shift(tasks, time.monotonic(), is_large)
            slow += is_large
            worker.ask([task.question for task in tasks])

    def _take(self) -> list[_Task]:
        tasks: list[_Task] = []
        while self._waiting and len(tasks) < _BATCH:
            if tasks and (tasks[0].alone or self._waiting[0].alone):
                break
            if (task := self._waiting.popleft()).then:
                tasks.append(task)
        return tasks

    def _reported(self, worker: Worker, answers: Sequence[bytes] | None) -> None:
        if answers is None:
            self._dismiss(worker, Lapse.CRASHED)
        elif shift := self._busy.pop(worker, None):
            self._idle.append(worker)
            if not shift.slow:
                self._waiting.extendleft(reversed(shift.tasks[len(answers) :]))
                self._dispatch()  # The worker need not wait while these are handed on.
            for task, answer in zip(shift.tasks, answers, strict=False):
                task.settle(answer)
        self._dispatch()

    def _dismiss(self, worker: Worker, why: Lapse) -> None:
        if shift := self._busy.pop(worker, None):
            worker.kill()
            self._split(shift)
            if len(shift.tasks) == 1:
                shift.tasks[0].settle(why)
        elif worker in self._idle:
            worker.kill()
            self._idle.remove(worker)

    def _split(self, shift: _Shift) -> None:
        if len(shift.tasks) > 1 and not shift.slow:
            for task in reversed(shift.tasks):
                task.alone, task.asked = True, time.monotonic()
                self._waiting.appendleft(task)
        shift.slow = True

    def _tick(self) -> None:
        now, self._ticker = time.monotonic(), None
        if self._busy or self._waiting:
            self._ticker = self._loop.call_later(_SLOW_SECONDS, self._tick)
        for worker, shift in list(self._busy.items()):
            limit = min(self._timeout, _BATCH_SECONDS) if len(shift.tasks) > 1 else self._timeout
            if now - shift.began > limit:
                self._dismiss(worker, Lapse.TIMED_OUT)
            elif now - shift.began > _SLOW_SECONDS:
                self._split(shift)
        self._dispatch()
        for task in list(self._waiting):
            if now - task.asked > self._timeout:
                task.settle(Lapse.NOT_STARTED)
