"""CloudFormation, through boto3. What is applied is the change set that was judged."""

import io
import json
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from msgspec.structs import replace

from policykit.clouds.aws.session import client
from policykit.core.errors import PolicykitError, error
from policykit.core.extras import needing
from policykit.core.files import read_source
from policykit.fleet.iac import previews
from policykit.fleet.iac.model import UNKNOWN, Change, Plan, Site
from policykit.fleet.iac.workspace import TIMEOUT_SECONDS
from policykit.jobs.model import Job, JobType
from policykit.jobs.reader import read_job_stream

POLL_SECONDS = 2
_MAX_TEMPLATE_BYTES = 51_200
_NO_CHANGES = ("didn't contain changes", "No updates are to be performed")
_NEVER_CREATED = "ROLLBACK_COMPLETE"
_UNBUILT = (None, "REVIEW_IN_PROGRESS", "DELETE_COMPLETE", _NEVER_CREATED)
_REPAIRS = {"DELETED": "create", "MODIFIED": "update"}
_ACTIONS = {"Add": "create", "Modify": "update", "Remove": "delete"}
_RETAINED = ("Retain", "RetainExceptOnCreate")
_HIDDEN = "****"


class CloudFormation:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._name = {"StackName": site.stack}
        self._unused: list[str] = []
        with self._calling():
            self._client = client("cloudformation", site.credentials, site.install.region)
            caller = client("sts", site.credentials, site.install.region).get_caller_identity()
        if site.install.account_id not in (None, caller["Account"]):
            message = f"the credentials of `{site.install.id}` are for account {caller['Account']}"
            raise error(f"{message}, not {site.install.account_id}")

    def close(self) -> None:
        for change_set in self._unused:
            # One that is left behind changes nothing.
            with suppress(PolicykitError), self._calling():
                self._client.delete_change_set(ChangeSetName=change_set, **self._name)

    def plan(self, destroy: bool = False) -> Plan:
        try:
            with self._calling():
                status = self._settled()
                if destroy:
                    return Plan(()) if status in _UNBUILT else self._removal()
                if status == _NEVER_CREATED:  # It holds nothing, and takes no change set.
                    self.destroy(Plan(()))
                return self._change_set(built=status not in _UNBUILT)
        except PolicykitError as cause:
            # CloudFormation reports a change set with nothing in it as a failure.
            if any(words in str(cause) for words in _NO_CHANGES):
                return Plan(())
            raise

    def apply(self, plan: Plan) -> None:
        with self._calling():
            self._client.execute_change_set(ChangeSetName=plan.artifact, **self._name)
            self._unused.remove(plan.artifact)
            # Until the change set starts to run, the stack still shows its last status.
            for _ in _polls("the change set"):
                found = self._client.describe_change_set(ChangeSetName=plan.artifact, **self._name)
                if found["ExecutionStatus"] not in ("AVAILABLE", "EXECUTE_IN_PROGRESS"):
                    break
            self._expect("CREATE_COMPLETE", "UPDATE_COMPLETE")

    def destroy(self, plan: Plan) -> None:
        with self._calling():
            self._client.delete_stack(**self._name)
            self._expect(None, "DELETE_COMPLETE")

    def drift(self) -> tuple[Change, ...]:
        with self._calling():
            if self._settled() in _UNBUILT:
                return (Change(self.site.stack, "create"),)
            # Detection compares the account with the stack's template, whoever last replaced it.
            if not self._is_as_packaged():
                return (Change(self.site.stack, "update"),)
            found = self._detected()
            # It passes over the types that it does not support.
            listed = self._pages("list_stack_resources", "StackResourceSummaries")
            return tuple(
                Change(name, _REPAIRS.get(found.get(name, ""), UNKNOWN))
                for name in (each["LogicalResourceId"] for each in listed)
                if found.get(name) != "IN_SYNC"
            )

    def _detected(self) -> dict[str, str]:
        id = self._client.detect_stack_drift(**self._name)["StackDriftDetectionId"]
        for _ in _polls("drift detection"):
            found = self._client.describe_stack_drift_detection_status(StackDriftDetectionId=id)
            if found["DetectionStatus"] != "DETECTION_IN_PROGRESS":
                break
        if found["DetectionStatus"] != "DETECTION_COMPLETE":
            why = found.get("DetectionStatusReason")
            raise self.site.failure(f"drift detection failed: {why}")
        drifts = self._pages("describe_stack_resource_drifts", "StackResourceDrifts")
        return {each["LogicalResourceId"]: each["StackResourceDriftStatus"] for each in drifts}

    def _is_as_packaged(self) -> bool:
        template = self._job(read_source(self.site.source).text).payload
        if _echoed(template) != _echoed(self._deployed("Original")):
            return False
        declared = template.get("Parameters") or {}
        values = {key: each.get("Default") for key, each in declared.items()} | self._parameters()
        (stack,) = self._client.describe_stacks(**self._name)["Stacks"]
        return all(
            each["ParameterValue"] == _HIDDEN
            or _echoed(each["ParameterValue"]) == _echoed(values.get(each["ParameterKey"]))
            for each in stack.get("Parameters", ())
        )

    def _deployed(self, stage: str) -> Any:
        """The stack's own template. botocore has parsed it already if it is JSON."""
        body = self._client.get_template(**self._name, TemplateStage=stage)["TemplateBody"]
        return self._job(body if isinstance(body, str) else json.dumps(body)).payload

    def _job(self, template: str) -> Job:
        job = read_job_stream(io.BytesIO(template.encode()), self.site.infrastructure.path)
        return replace(job, type=JobType.CLOUDFORMATION)

    def _parameters(self) -> dict[str, str]:
        """A parameter's name has no underscore: `install_id` is `InstallId`."""
        return {
            "".join(word[:1].upper() + word[1:] for word in name.split("_")): value
            for name, value in self.site.variables.items()
        }

    def _change_set(self, built: bool) -> Plan:
        text = read_source(self.site.source).text
        if len(text.encode()) > _MAX_TEMPLATE_BYTES:
            limit = f"CloudFormation's limit of {_MAX_TEMPLATE_BYTES:,} bytes"
            raise error(f"`{self.site.infrastructure.path}` is over {limit}")
        template = self._job(text)
        name = f"policykit-{uuid.uuid4()}"
        self._client.create_change_set(
            **self._name,
            ChangeSetName=name,
            ChangeSetType="UPDATE" if built else "CREATE",
            TemplateBody=text,
            Parameters=[
                {"ParameterKey": key, "ParameterValue": value}
                for key, value in self._parameters().items()
            ],
            Capabilities=["CAPABILITY_NAMED_IAM"],
        )
        self._unused.append(name)
        for _ in _polls("the change set"):
            found = self._client.describe_change_set(ChangeSetName=name, **self._name)
            if found["Status"] not in ("CREATE_PENDING", "CREATE_IN_PROGRESS"):
                break
        if found["Status"] != "CREATE_COMPLETE":
            why = found.get("StatusReason", found["Status"])
            raise self.site.failure(f"the change set failed: {why}")
        listed = self._pages("describe_change_set", "Changes", ChangeSetName=name)
        plan = self._planned(_change(each["ResourceChange"]) for each in listed)
        return Plan((template, *plan.jobs), plan.changes, name)

    def _removal(self) -> Plan:
        """A resource whose `Condition` is false counts too."""
        typed = []
        for name, each in self._deployed("Processed")["Resources"].items():
            action = "forget" if each.get("DeletionPolicy") in _RETAINED else "delete"
            typed.append((Change(name, action), each["Type"]))
        return self._planned(typed)

    def _planned(self, typed: Iterable[tuple[Change, str]]) -> Plan:
        """Its job has what leaves the stack, if anything does."""
        changes = dict(typed)
        endings = [(c, kind) for c, kind in changes.items() if c.action not in ("create", "update")]
        return Plan((previews.from_cloudformation(endings),) if endings else (), tuple(changes))

    def _settled(self) -> str | None:
        """The stack's status once nothing is under way; None if there is no such stack."""
        for _ in _polls(f"the stack `{self.site.stack}`"):
            try:
                status: str = self._client.describe_stacks(**self._name)["Stacks"][0]["StackStatus"]
            except self._client.exceptions.ClientError as cause:
                if "does not exist" in str(cause):
                    return None
                raise
            if status in _UNBUILT or not status.endswith("_IN_PROGRESS"):
                break
        return status

    def _expect(self, *statuses: str | None) -> None:
        if (status := self._settled()) not in statuses:
            help = "its events in CloudFormation say why"
            raise error(f"the stack `{self.site.stack}` is in the state {status}", help=help)

    def _pages(self, operation: str, key: str, **arguments: str) -> Iterator[Any]:
        while True:
            page = getattr(self._client, operation)(**self._name, **arguments)
            yield from page.get(key, ())
            if not page.get("NextToken"):
                return
            arguments["NextToken"] = page["NextToken"]

    @contextmanager
    def _calling(self) -> Iterator[None]:
        with needing("aws", "CloudFormation"):
            from botocore.exceptions import BotoCoreError, ClientError
        try:
            yield
        except (BotoCoreError, ClientError) as cause:
            raise self.site.failure(f"CloudFormation failed: {cause}") from None


def _change(change: Any) -> tuple[Change, str]:
    """A replacement that only may happen counts as one, as does an action that is not known."""
    action = _ACTIONS.get(change["Action"], "replace")
    if change.get("Replacement") in ("True", "Conditional"):
        action = "replace"
    elif action == "delete" and change.get("PolicyAction") == "Retain":
        action = "forget"
    return Change(change["LogicalResourceId"], action), change["ResourceType"]


def _echoed(value: Any) -> bytes:
    """As CloudFormation gives it back: as text, with `?` for whatever is not ASCII."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text.encode("ascii", "replace")


def _polls(what: str) -> Iterator[None]:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(POLL_SECONDS)
    raise error(f"{what} took more than {TIMEOUT_SECONDS} seconds")
