"""Writes small Terraform plans, and preflights them."""

import json

from tests.support.apps import component_toml, write_app
from tests.support.cli import run_json

ID = "inl0example0install0id0000"
ACCOUNT = "123456789012"
RULES = ("missing-permission", "unknown-needs", "preflight-limit")


def change(address, after=None, *, before=None, actions=None, unknown=(), **more):
    """`unknown` has attributes that are known only at apply, each with what it refers to."""
    actions = actions or ["update" if before and after else "delete" if before else "create"]
    details = {"actions": actions, "before": before, "after": after, **more}
    details["after_unknown"] = dict.fromkeys(unknown, True)
    references = {name: {"references": [to]} for name, to in dict(unknown).items()}
    return {
        "address": address,
        "mode": "data" if address.startswith("data.") else "managed",
        "type": address.split(".")[-2],
        "change": details,
        "expressions": references,
    }


def plan(*changes, **provider):
    blocks = [
        {"address": each["address"].partition("[")[0], "expressions": each["expressions"]}
        for each in changes
    ]
    settings = {k: {"constant_value": v} for k, v in {"region": "eu-west-1", **provider}.items()}
    providers = {"aws": {"name": "aws", "expressions": settings}}
    configuration = {"provider_config": providers, "root_module": {"resources": blocks}}
    return {"format_version": "1.2", "resource_changes": changes, "configuration": configuration}


def statement(effect, action, resource="*", condition=None):
    written = {"Effect": effect, "Action": action, "Resource": resource}
    return written | ({"Condition": condition} if condition else {})


def document(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": statements}, indent=1)


def aws_role(*statements, boundary=None):
    limit = f"permissions_boundary = '''{document(*boundary)}'''\n" if boundary else ""
    return f"{limit}[[policies]]\nname = \"own\"\ncontents = '''{document(*statements)}'''\n"


def preflight(directory, role, payload, *words, cloud="aws"):
    """The preflight's findings, of a job of the `maintenance` role."""
    files = {"components/infra.toml": component_toml("infra")}
    app = write_app(directory / "app", cloud=cloud, maintenance=role, files=files)
    (path := directory / "plan.json").write_text(json.dumps(payload))
    done = run_json("admit", path, "--app", app, "--role", "maintenance", "--preflight", *words)
    assert done.status in (0, 1), done.out + done.err
    return [finding for finding in done.json["findings"] if finding["rule"] in RULES]


def outcomes(findings):
    """Those that are more than notes."""
    return {(f["severity"], f["verdict"]) for f in findings if f["severity"] != "note"}
