"""CloudFormation, through boto3. What is applied is the change set that was judged."""

import io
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
from policykit.fleet.iac.model import Change, Plan, Site
from policykit.fleet.iac.workspace import TIMEOUT_SECONDS
from policykit.jobs.model import JobType
from policykit.jobs.reader import read_job_stream

POLL_SECONDS = 2
_MAX_TEMPLATE_BYTES = 51_200
_NO_CHANGES = ("didn't contain changes", "No updates are to be performed")
_UNBUILT = (None, "REVIEW_IN_PROGRESS", "DELETE_COMPLETE")
_REPAIRS = {"DELETED": "create", "MODIFIED": "update"}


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
                built = self._settled() not in _UNBUILT
                if destroy:
                    return self._removal() if built else Plan(())
                return self._change_set(built)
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
            id = self._client.detect_stack_drift(**self._name)["StackDriftDetectionId"]
            for _ in _polls("drift detection"):
                found = self._client.describe_stack_drift_detection_status(StackDriftDetectionId=id)
                if found["DetectionStatus"] != "DETECTION_IN_PROGRESS":
                    break
            if found["DetectionStatus"] != "DETECTION_COMPLETE":
                why = found.get("DetectionStatusReason")
                raise self.site.failure(f"drift detection failed: {why}")
            return tuple(
                Change(each["LogicalResourceId"], _REPAIRS[each["StackResourceDriftStatus"]])
                for each in self._pages("describe_stack_resource_drifts", "StackResourceDrifts")
                if each["StackResourceDriftStatus"] in _REPAIRS
            )

    def _change_set(self, built: bool) -> Plan:
        text = read_source(self.site.source).text
        if len(text.encode()) > _MAX_TEMPLATE_BYTES:
            limit = f"CloudFormation's limit of {_MAX_TEMPLATE_BYTES:,} bytes"
            raise error(f"`{self.site.infrastructure.path}` is over {limit}")
        template = read_job_stream(io.BytesIO(text.encode()), self.site.infrastructure.path)
        name = f"policykit-{uuid.uuid4()}"
        self._client.create_change_set(
            **self._name,
            ChangeSetName=name,
            ChangeSetType="UPDATE" if built else "CREATE",
            TemplateBody=text,
            # A parameter's name has no underscore: `install_id` is `InstallId`.
            Parameters=[
                {"ParameterKey": key.title().replace("_", ""), "ParameterValue": value}
                for key, value in self.site.variables.items()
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
        return Plan(
            (replace(template, type=JobType.CLOUDFORMATION), *plan.jobs), plan.changes, name
        )

    def _removal(self) -> Plan:
        resources = self._pages("list_stack_resources", "StackResourceSummaries")
        return self._planned(
            (Change(each["LogicalResourceId"], "delete"), each["ResourceType"])
            for each in resources
        )

    def _planned(self, typed: Iterable[tuple[Change, str]]) -> Plan:
        """Its job has the deletions and replacements, if there are any."""
        changes = dict(typed)
        endings = [(c, kind) for c, kind in changes.items() if c.action in ("delete", "replace")]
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
    """A replacement that only may happen counts as one."""
    action = {"Add": "create", "Remove": "delete"}.get(change["Action"], "update")
    if change.get("Replacement") in ("True", "Conditional"):
        action = "replace"
    return Change(change["LogicalResourceId"], action), change["ResourceType"]


def _polls(what: str) -> Iterator[None]:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(POLL_SECONDS)
    raise error(f"{what} took more than {TIMEOUT_SECONDS} seconds")
