"""Rollouts as plain data, for events, the HTTP API and `--format json`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import to_builtins

from policykit.core.published import Data
from policykit.fleet.rollout.model import Rollout, Status, Target

if TYPE_CHECKING:
    from policykit.fleet.rollout.moves import Done, Task
    from policykit.fleet.rollout.preview import Forecast, Preview


def rollout_data(rollout: Rollout) -> Data:
    data: Data = to_builtins(rollout.request, order="deterministic")
    return data | {
        "id": rollout.id,
        "package": rollout.name,
        "version": rollout.to and rollout.to.release.version,
        "layer": rollout.started_by.layer.value,
        "waves": list(rollout.waves),
        "started": rollout.started.isoformat(),
        "started_by": rollout.started_by.actor,
        "state": rollout.state.value,
        "reason": rollout.reason,
        "counts": {status.value: rollout.count(status) for status in Status},
    }


def target_data(target: Target) -> Data:
    return {
        "id": target.id,
        "tenant": target.tenant,
        "wave": target.wave,
        "previous": target.previous and target.previous.release.version,
        "status": target.status.value,
        "reasons": list(target.reasons),
    }


def status_data(rollout: Rollout, targets: Sequence[Target]) -> Data:
    return rollout_data(rollout) | {"installs": list(map(target_data, targets))}


def task_data(task: Task) -> Data:
    return {
        "name": task.piece.name,
        "version": task.release.version,
        "tool": task.piece.tool.value,
        "operation": "destroy" if task.destroy else "deploy",
    }


def done_data(done: Done) -> Data:
    return task_data(done.task) | {"changes": [to_builtins(change) for change in done.changes]}


def preview_data(preview: Preview) -> Data:
    whole = rollout_data(preview.rollout)
    return {
        **{key: whole[key] for key in ("package", "version", "layer", "waves")},
        "would_fail": len(preview.failing),
        "halts_in_wave": preview.halts_in_wave,
        "installs": list(map(_forecast_data, preview.installs)),
    }


def _forecast_data(forecast: Forecast) -> Data:
    return target_data(forecast.target) | {
        "status": "failed" if forecast.reasons else "moved",
        "reasons": list(forecast.reasons),
        "new_findings": list(forecast.findings),
        "infrastructure": list(map(done_data, forecast.plans)),
    }
