"""Tells which workers are dead. DBOS recovers their workflows, but has to be told."""

import secrets
from collections.abc import Set

from policykit.store import Database


class Pulse:
    """Silence is measured in this worker's own beats.

    So no two clocks need agree, and an outage of the database makes nobody look dead.
    """

    def __init__(self, database: Database, patience: int) -> None:
        self.id = f"worker-{secrets.token_hex(6)}"
        self._database, self._patience = database, patience
        self._heard: dict[str, tuple[int, int]] = {}
        """Each worker's count of beats, and for how many of ours it has stood still."""

    def beat(self) -> Set[str]:
        """The workers that are alive."""
        with self._database.writing() as transaction:
            transaction.execute(
                "INSERT INTO rollout_workers VALUES (?, 0) "
                "ON CONFLICT (id) DO UPDATE SET beats = rollout_workers.beats + 1",
                [self.id],
            )
            heard = {}
            for worker, beats in transaction.rows("SELECT id, beats FROM rollout_workers"):
                before, silence = self._heard.get(worker, (None, 0))
                heard[worker] = beats, silence + 1 if beats == before else 0
            dead = {worker for worker, (_, silence) in heard.items() if silence >= self._patience}
            sql = "DELETE FROM rollout_workers WHERE id = ?"
            transaction.execute_many(sql, [[worker] for worker in sorted(dead)])
        self._heard = {worker: heard[worker] for worker in heard.keys() - dead}
        return self._heard.keys()

    def stop(self) -> None:
        """Lets the others take over without waiting."""
        with self._database.writing() as transaction:
            transaction.execute("DELETE FROM rollout_workers WHERE id = ?", [self.id])
