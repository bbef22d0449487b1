"""Rollouts as DBOS workflows: one leads each rollout, and starts another for each batch.

DBOS is given only ids and numbers, and keeps no fact that the fleet's tables lack. Each rollout
has a queue of its own, so that a command can work on its own rollout alone.
"""

import logging
import os
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import NoReturn, TypeVar

from dbos import (
    DBOS,
    DBOSConfig,
    DBOSPortableJSONSerializer,
    SetEnqueueOptions,
    SetWorkflowID,
    StepOptions,
)
from dbos import error as dbos_error
from dbos._serialization import DBOSDefaultSerializer
from sqlalchemy.exc import SQLAlchemyError

from policykit.core.errors import error
from policykit.fleet.rollout.model import PARALLEL
from policykit.fleet.rollout.steps import Steps
from policykit.store import StoreError

T = TypeVar("T")

# Only workers of this version take these workflows up. Change it with the order of their steps.
_WORKFLOWS_VERSION = "1"
_POLL_SECONDS = 0.25
_UNTIL_THE_DATABASE_IS_BACK: StepOptions = {
    "retries_allowed": True,
    "max_attempts": 100,
    "max_interval_seconds": 30,
    "should_retry": lambda cause: isinstance(cause, StoreError),
}
_ONE_PER_PROCESS = threading.Lock()


class Engine:
    """With `only`, it works on that rollout and no other."""

    def __init__(self, steps: Steps, only: str | None) -> None:
        self._steps, self._only = steps, only
        self._submitted: Mapping[str, int] = {}
        self.busy: set[int] = set()
        """The threads that are in a step."""

        @DBOS.workflow(name="batch")
        def batch(rollout: str, number: int) -> None:
            self._step("run_batch", lambda: steps.run_batch(rollout, number))

        @DBOS.workflow(name="rollout")
        def lead(rollout: str) -> None:
            while numbers := self._step("next_batches", lambda: steps.next_batches(rollout)):
                handles = []
                for number in numbers:
                    with SetEnqueueOptions(queue_partition_key=str(number)):
                        handles.append(DBOS.enqueue_workflow(rollout, batch, rollout, number))
                for handle in handles:
                    handle.get_result(polling_interval_sec=_POLL_SECONDS)

        self._lead = lead

    @contextmanager
    def running(self, url: str, schema: str, executor: str) -> Iterator[None]:
        if os.environ.get("DBOS__CLOUD") == "true":
            raise error("`DBOS__CLOUD` would connect rollouts to DBOS Cloud", help="unset it")
        if not _ONE_PER_PROCESS.acquire(blocking=False):
            raise error("this process is already working on rollouts")
        try:
            with _explained():
                DBOS(config=_config(url, schema, executor))
                if self._only:
                    DBOS.listen_queues([self._only])
                DBOS.launch()
            yield
        finally:
            DBOS.destroy(destroy_registry=True)
            _ONE_PER_PROCESS.release()

    def recover(self, alive: Callable[[], Collection[str]]) -> None:
        """A worker shows life before it takes any work, so the work is looked at first."""
        with _explained():
            held = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
            holders = {workflow.executor_id for workflow in held if workflow.executor_id}
            if dead := holders.difference(alive()):
                DBOS.recover_workflows(sorted(dead))

    def submit(self, runs: Mapping[str, int]) -> bool:
        """Has each of these runs led once, however many workers ask. False if nothing is left."""
        with _explained():
            queues = {q.name for q in DBOS.list_queues() if self._only in (None, q.name)}
            for rollout, run in runs.items():
                if rollout not in queues or self._submitted.get(rollout) != run:
                    self._enqueue(rollout, run)
                elif _idle(rollout):
                    self._steps.give_up(rollout, run, _why_it_ended(rollout, run))
            self._submitted = runs
            for rollout in sorted(queues - runs.keys()):
                if _idle(rollout):
                    DBOS.delete_queue(rollout)
                    queues.remove(rollout)
        return bool(runs or queues)

    def _enqueue(self, rollout: str, run: int) -> None:
        DBOS.register_queue(
            rollout,
            worker_concurrency=PARALLEL + 1,
            partition_concurrency=1,
            polling_interval_sec=_POLL_SECONDS,
        )
        # A later run waits in this partition until the one before has ended.
        with SetWorkflowID(f"{rollout}/{run}"), SetEnqueueOptions(queue_partition_key="lead"):
            DBOS.enqueue_workflow(rollout, self._lead, rollout)

    def _step(self, name: str, work: Callable[[], T]) -> T:
        def guarded() -> T:
            self.busy.add(threading.get_ident())
            try:
                return work()
            except StoreError:
                raise
            except Exception as cause:
                if os.environ.get("POLICYKIT_TRACEBACK"):
                    logging.getLogger(__name__).exception("a step of a rollout crashed")
                # DBOS stores an exception's text, which could quote a credential.
                raise RuntimeError(f"policykit crashed ({type(cause).__name__})") from None
            finally:
                self.busy.remove(threading.get_ident())

        return DBOS.run_step({"name": name, **_UNTIL_THE_DATABASE_IS_BACK}, guarded)


def _config(url: str, schema: str, executor: str) -> DBOSConfig:
    # DBOS reads a row as that row says, whichever serializer it was given.
    vars(DBOSDefaultSerializer)["deserialize"] = _refuse_pickle
    logging.getLogger("dbos").disabled = True
    return {
        "name": "policykit",
        "system_database_url": url,
        "dbos_system_schema": schema,
        "application_version": _WORKFLOWS_VERSION,
        "executor_id": executor,
        "serializer": DBOSPortableJSONSerializer(),
        "enable_otlp": False,
        "use_listen_notify": False,
        "notification_listener_polling_interval_sec": _POLL_SECONDS,
        "sys_db_pool_size": PARALLEL + 4,
    }


def _refuse_pickle(serialized_data: str) -> NoReturn:
    raise ValueError("a workflow's record is a pickle, which is never loaded")


def _idle(rollout: str) -> bool:
    return not DBOS.list_queued_workflows(
        queue_name=rollout, limit=1, load_input=False, load_output=False
    )


def _why_it_ended(rollout: str, run: int) -> str:
    ended = DBOS.list_workflows(workflow_ids=[f"{rollout}/{run}"], load_input=False)
    return f"its workflow stopped: {next((one.error or one.status for one in ended), 'lost')}"


@contextmanager
def _explained() -> Iterator[None]:
    """Their text can quote the database's URL."""
    try:
        yield
    except (SQLAlchemyError, dbos_error.DBOSException) as cause:
        raise StoreError.of(f"DBOS cannot use its tables ({type(cause).__name__})") from None
