"""What the log may keep of a job. A plan or a manifest is kept only as the job's digest."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from policykit.admission.decision import Judged
from policykit.admission.wire import digest
from policykit.core.published import Data
from policykit.jobs.masking import MASK, masker, strings

if TYPE_CHECKING:
    from policykit.app.model import App, Step

_MAY_BE_SECRET = re.compile(
    r"pass|pwd|secret|token|key|credential|auth|cert|private|dsn|licen[cs]e|signature|webhook"
    r"|bearer",
    re.IGNORECASE,
)
# A password may hold a slash or an `@` that nobody escaped. Digits or a variable are a port.
_LOGIN = re.compile(r"(?<=://)(?:[^/@:\s]{0,200}:(?!\d+/|[${])\S{1,200}|[^/@\s]+)(?=@)")
_WORD = re.compile(r"[\w./-]*")
# `PASSWORD=…`, `--token …` and `Bearer …`, unless the value is a variable or a template.
_SPELT_OUT = re.compile(
    r"""((?:(?:password|passwd|secret|token|key)["']?\s?[=:]\s?|--[\w-]{0,40}(?:password|token) """
    r"""|bearer )["']?)((?<=")[^"$\n{]+|(?<=')[^'\n{]+|[^\s"'${`;&|][^\s"';&|]*)""",
    re.IGNORECASE,
)


def kept_job(judged: Judged) -> Data:
    """`role` is the app's id for it, or else what the job says; only the former has a kind."""
    job, role = judged.job, judged.role
    kept: Data = {
        "id": job.id,
        "install": job.install,
        "type": judged.type or (job.type and str(job.type)),
        "component": job.component,
        "operation": job.operation,
        "role": role.id if role else job.role or job.identity,
        "role_kind": str(role.kind) if role else None,
        "artifact_digest": job.artifact_digest,
    }
    if judged.action:
        kept["action"] = _action(judged, judged.action)
        kept["role"] = kept["role"] or judged.action["role"]
    payload = job.payload if isinstance(job.payload, dict) else {}
    if payload.get("kind") == "AdmissionReview" and isinstance(payload.get("request"), dict):
        kept["review"] = _review(payload["request"])
    return kept


def kept_text(judged: Judged) -> Callable[[str], str]:
    """Masks a script or its output: the job's secret values, and what is plainly a credential."""
    hide = masker(judged.secrets() - set(_public_values(judged)))
    return lambda text: _SPELT_OUT.sub(rf"\1{MASK}", _LOGIN.sub(MASK, hide(text)))


def _review(request: Data) -> Data:
    def text(key: str, inner: str = "") -> str | None:
        value = request.get(key)
        value = value.get(inner) if isinstance(value, dict) else value
        return value if isinstance(value, str) and value else None

    return {
        "operation": text("operation"),
        "kind": text("kind", "kind"),
        "subresource": text("subResource"),
        "namespace": text("namespace"),
        "name": text("name"),
        "user": text("userInfo", "username"),
        "dry_run": request.get("dryRun") is True,
    }


def _action(judged: Judged, action: Data) -> Data:
    hide, public = kept_text(judged), set(_public_values(judged))

    def values(named: Data) -> Data:
        return {k: v if public.issuperset(strings(v)) else MASK for k, v in named.items()}

    def repo(place: Data | None) -> Data | None:
        return place and {key: hide(text) for key, text in place.items()}

    steps = [
        {
            "name": step["name"] and hide(step["name"]),
            **{key: text and hide(text) for key, text in _texts(step, own)},
            "env_vars": values(step["env_vars"]),
            "repo": repo(step["repo"]),
        }
        for step, own in _steps(judged.app, action)
    ]
    source = [[step[key] for key in ("command", "script", "repo")] for step in action["steps"]]
    return {
        "name": action["name"],
        "triggers": [trigger["type"] for trigger in action["triggers"]],
        "source_digest": digest(json.dumps(source).encode()),
        "inputs": values(action["inputs"]),
        "steps": steps,
    }


def _steps(app: App | None, action: Data) -> Iterator[tuple[Data, Step | None]]:
    """Each step of the job, with the one that the app declares in its place."""
    declared = [(one.name, one.steps) for one in app.actions] if app else []
    declared += [(s.name, (s,)) for book in (app.runbooks if app else ()) for s in book.steps]
    own = next((steps for name, steps in declared if name == action["name"]), ())
    for index, step in enumerate(action["steps"]):
        yield step, own[index] if index < len(own) else None


def _texts(step: Data, own: Step | None) -> Iterator[tuple[str, str | None]]:
    """A text that was rendered from the app's is kept unrendered, since any hole may be secret."""
    from policykit.jobs.templated import Fit, fit

    command = own.command.value if own and own.command else ""
    script = own.script.source.text if own and own.script and own.script.source else ""
    for key, reviewed in (("command", command), ("script", script)):
        same = reviewed and fit(reviewed, step[key] or "", {}) is Fit.SAME
        yield key, reviewed if same else step[key]


def _public_values(judged: Judged) -> set[str]:
    """Those of an action's inputs and variables that are known to be no secret."""
    if (action := judged.action) is None:
        return set()
    app, flagged = judged.app, set(_flagged(judged.job.payload))
    declared = {one.name: one.sensitive for one in app.inputs} if app else {}
    public, secret = set[str](), set[str]()
    for name, value in action["inputs"].items():
        # With an app, an undeclared input may be a misspelling of a sensitive one.
        sensitive = declared.get(name, bool(app) or _looks_secret(name, value))
        (secret if sensitive or name in flagged else public).update(strings(value))
    for step, own in _steps(app, action):
        for name, value in step["env_vars"].items():
            written = own.env_vars.get(name) if own else None
            if _MAY_BE_SECRET.search(name):
                secret.update([] if app else [value])
            elif app and written:
                public.update([value] if _is_public(app, written, value) else [])
    return {
        value
        for value in public
        if not (_LOGIN.search(value) or any(one and one in value for one in secret))
    }


def _looks_secret(name: str, value: Any) -> bool:
    """By its name, or by a word in it, as in JSON or a connection string, unless it is one word."""
    text = value if isinstance(value, str) else json.dumps(value)
    named = name if _WORD.fullmatch(text) else f"{name} {text}"
    return bool(_MAY_BE_SECRET.search(named)) or "@" in text.partition("://")[2]


def _is_public(app: App, template: str, value: str) -> bool:
    from policykit.app.state import variable_at
    from policykit.core.template import VariableKind
    from policykit.jobs.templated import ACTION, Fit, fit

    public = {one.name for one in app.inputs if not one.sensitive}
    holes = (variable_at(found["body"].strip()) for found in ACTION.finditer(template))
    return fit(template, value, {}) is not Fit.DIFFERENT and all(
        hole.name in public if hole.kind is VariableKind.INPUT else not hole.name for hole in holes
    )


def _flagged(payload: Any) -> Iterator[str]:
    """The inputs that the job itself calls sensitive."""
    for key in ("inputs", "input"):
        given = payload.get(key)
        for name, entry in given.items() if isinstance(given, dict) else enumerate(given or ()):
            if isinstance(entry, dict) and entry.get("sensitive"):
                yield name if isinstance(name, str) else entry["name"]
