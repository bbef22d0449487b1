"""Log records as the three clouds write them, and ways to read them and to harden by them."""

import json

from policykit.api.asking import can
from policykit.api.hardening import harden
from policykit.app.install import Install
from policykit.app.loader import load_app
from policykit.evidence.activity.tally import read_activity
from policykit.hardening import azure, shrink
from policykit.hardening.proposal import Options

ID = "inl4k7q2m9x5c8v3b6n1z0w4ty"
ACCOUNT = "111122223333"
SUBSCRIPTION = "/subscriptions/11111111-2222-3333-4444-555555555555"
TIME = "2026-03-02T09:15:00Z"


def trail(call, parameters=None, *, role=f"{ID}-maintenance", arns=(), **fields):
    """A CloudTrail record. `call` is the event's source and name: `monitoring:PutMetricAlarm`."""
    source, name = call.split(":")
    issuer = {
        "type": "Role",
        "principalId": "AROAEXAMPLEEXAMPLE000",
        "arn": f"arn:aws:iam::{ACCOUNT}:role/{role}",
        "accountId": ACCOUNT,
        "userName": role,
    }
    return {
        "eventVersion": "1.09",
        "userIdentity": {
            "type": "AssumedRole",
            "principalId": "AROAEXAMPLEEXAMPLE000:job",
            "arn": f"arn:aws:sts::{ACCOUNT}:assumed-role/{role}/job",
            "accountId": ACCOUNT,
            "sessionContext": {
                "sessionIssuer": issuer,
                "attributes": {"creationDate": TIME, "mfaAuthenticated": "false"},
            },
        },
        "eventTime": TIME,
        "eventSource": f"{source}.amazonaws.com",
        "eventName": name,
        "awsRegion": "eu-west-1",
        "sourceIPAddress": "192.0.2.10",
        "userAgent": "APN/1.0 HashiCorp/1.0 Terraform/1.5.7 aws-sdk-go-v2/1.36.3 os/linux lang/go",
        "requestParameters": parameters,
        "responseElements": None,
        "requestID": "00000000-0000-4000-8000-000000000001",
        "eventID": "00000000-0000-4000-8000-000000000002",
        **({"resources": [{"accountId": ACCOUNT, "ARN": arn} for arn in arns]} if arns else {}),
        "eventType": "AwsApiCall",
        "recipientAccountId": ACCOUNT,
        **fields,
    }


def audit(permission, resource="projects/acme", *, account="maint", granted=True, log="activity"):
    """A Cloud Audit Logs entry. Like Google's, it leaves out `granted` where that is false."""
    check = {"permission": permission, "resource": resource}
    return {
        "insertId": "-a1b2c3d4e5f6",
        "logName": f"projects/acme/logs/cloudaudit.googleapis.com%2F{log}",
        "protoPayload": {
            "@type": "type.googleapis.com/google.cloud.audit.AuditLog",
            "authenticationInfo": {
                "principalEmail": f"{ID[:20]}-{account}@acme.iam.gserviceaccount.com"
            },
            "authorizationInfo": [check | {"granted": True} if granted else check],
            "methodName": permission,
            "requestMetadata": {"callerIp": "192.0.2.10"},
            "resourceName": resource,
            "serviceName": f"{permission.partition('.')[0]}.googleapis.com",
            "status": {} if granted else {"code": 7, "message": "PERMISSION_DENIED"},
        },
        "severity": "NOTICE",
        "timestamp": TIME,
    }


def operation(name, *, group=f"{ID}-rg", role="maintenance", status="Succeeded", sub_status="OK"):
    """An event as `az monitor activity-log list` prints it."""
    kind = "/".join(name.split("/")[:2])
    resource = f"{SUBSCRIPTION}/resourceGroups/{group}/providers/{kind}/main"
    identities = f"{SUBSCRIPTION}/resourcegroups/{ID}-rg/providers/Microsoft.ManagedIdentity"
    return {
        "authorization": {"action": name, "scope": resource},
        "caller": "00000000-0000-4000-8000-000000000003",
        "category": {"localizedValue": "Administrative", "value": "Administrative"},
        "claims": {"xms_mirid": f"{identities}/userAssignedIdentities/{ID}-{role}"},
        "eventTimestamp": TIME,
        "level": "Informational",
        "operationName": {"value": name},
        "resourceGroupName": group,
        "resourceId": resource,
        "status": {"localizedValue": status, "value": status},
        "subStatus": {"value": sub_status},
    }


def saved(directory, content, name="log.json"):
    """Writes bytes, text, or any other value as JSON."""
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def read(app, *paths, **install):
    return read_activity(load_app(app), paths, Install(**install))


def scopes(activity, role="maintenance"):
    """The patterns that each action was used on."""
    used = activity.roles[role].used
    return {action: [s.kind + s.name for s in usage.scopes] for action, usage in used.items()}


def hardened(app, records=(), plans=()):
    """Hardens a copy, checks that all was proved and that a second run changes nothing."""
    logs = [saved(app.parent, list(records))] if records else []
    result = harden(app, out=app.parent / "out", activity=logs, plans=plans)
    assert result.failed == ()
    again = load_app(result.written)
    strategies = [shrink, azure] if again.cloud == "azure" else [shrink]
    options = Options(activity=tuple(logs), plans=tuple(plans))
    assert [edit for each in strategies for edit in each.propose(again, options).edits] == []
    return result


def said(result):
    notes = (*result.lost, *result.notes, *result.unfixed)
    return "\n".join(note.message for note in notes)


def allowed(result, action, resource="*", role="maintenance"):
    """Whether the hardened role can do it, in the install that the records come from."""
    reply = can(load_app(result.written, install=Install(ID)), action, resource, role=role)[
        role
    ].reply
    assert reply != "undecided"
    return reply == "yes"


def written_role(result, role="maintenance"):
    return next(each for each in load_app(result.written).roles if each.id == role)
