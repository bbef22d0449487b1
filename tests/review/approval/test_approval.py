import json
from datetime import date
from pathlib import Path
from typing import NamedTuple

import pytest

from policykit import load
from policykit.api.approving import load_approval
from policykit.review.approval.standing import Standing
from tests.support.apps import action_toml, role_toml
from tests.support.cli import run, run_json
from tests.support.outside import FIXTURES
from tests.support.packs import DAY, edit, faults, key_pair, make_pack, sign_again
from tests.support.sample import allow, findings, policy, sample_app

LIST, TAGS = allow("s3:ListAllMyBuckets"), allow("ec2:DescribeTags")
AS_PROVISION = 'role = "{{ .nuon.install.id }}-provision"'
CRON = 'type = "manual"\n[[triggers]]\ntype = "cron"\ncron_schedule = "0 * * * *"'
GUARD = 'package nuon\n\ndeny contains "no" if {\n\tinput.plan.errored # why\n\tinput.plan.x\n}\n'
STACK = '[[custom_nested_stacks]]\nname = "n"\ntemplate_url = "https://example.com/1.yaml"\n'
REMOTE = 'inline_contents = "git::https://example.com/r//run.sh?ref=0123abc"'
GENERATING = """apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: g}
spec:
  rules:
  - name: g
    match: {any: [{resources: {kinds: [Namespace]}}]}
    generate: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, name: g}
"""
CLUSTER = '\n[[policy]]\ntype = "kubernetes_cluster"\nengine = "kyverno"\ncontents = "./g.yaml"'
WAIVER = (
    '[[waivers]]\nrule = "{}"\nsubject = "*"\nreason = "r"\nowner = "o"\nexpires = "2099-01-01"\n'
)


def step(script="true", token="t0ken"):
    return f'inline_contents = "{script}"\n[steps.env_vars]\nAPI_TOKEN = "{token}"'


def custom(name, enabled):
    return role_toml("custom", f"enabled_in_stack = {enabled}\n{policy(TAGS)}", name=name)


FILES = {
    "permissions/provision.toml": role_toml("provision", policy(LIST, TAGS, allow("sqs:List*"))),
    "permissions/on.toml": custom("on", "true"),
    "permissions/off.toml": custom("off", "false"),
    "actions/a.toml": action_toml("a", trigger=CRON, step=step()),
    "actions/b.toml": action_toml("b", AS_PROVISION),
    "runbooks/r.toml": 'name = "r"\n[[steps]]\nname = "s"\ntype = "action"\ncommand = "true"\n',
    "policies.toml": '[[policy]]\ntype = "terraform_module"\nengine = "opa"\ncontents = "./p.rego"',
    "p.rego": GUARD,
    "stack.toml": STACK,
    "inputs.toml": '[[input]]\nname = "verb"\ndescription = "d"\ndefault = "get"\n',
    "actions/remote.toml": action_toml("remote", step=REMOTE),
    "actions/filled.toml": action_toml("filled", step='command = "x {{.nuon.inputs.inputs.verb}}"'),
}


def release(directory, files=None, statements=(LIST, TAGS), settings=None):
    return sample_app(directory, *statements, settings=settings, files=FILES | (files or {}))


class Review(NamedTuple):
    pack: Path
    key: Path
    public: Path

    def approve(self, out, *words):
        done = run_json(
            "approve", self.pack, "--key", self.key, "--out", out, "--date", DAY, *words
        )
        assert done.status == 0, done.out
        return ["--approval", out, "--approval-key", self.public, "--date", DAY]


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    directory = tmp_path_factory.mktemp("review")
    pack = make_pack(release(directory / "app"), directory / "pack")
    return Review(pack, *key_pair(directory, "customer"))


@pytest.fixture(scope="module")
def approval(review):
    return review.approve(
        review.pack.parent / "approval.json",
        "--expires",
        "2030-06-30",
        "--condition",
        "Call us first",
    )


def refusals(app, *words):
    checked = run_json("check", app, *words)
    found = [
        f["message"] for f in findings(checked) if f["severity"] == "error" and not f["waived"]
    ]
    assert checked.status == bool(found)
    return found


def admit(directory, name, *words, install=None, script="true"):
    payload = {"name": name, "steps": [{"name": "run", "inline_contents": script}]}
    job = {"id": "j", "install": install, "type": "action", "payload": payload}
    (directory / "job.json").write_text(json.dumps(job))
    decided = run_json("admit", directory / "job.json", *words)
    assert decided.json["decision"] == ("deny" if decided.status else "allow")
    return {f["rule"] for f in decided.json["findings"] if f["severity"] == "error"}


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"permissions/maintenance.toml": role_toml("maintenance", policy(LIST))},
        {"permissions/on.toml": custom("on", "false")},
        {"permissions/on.toml": None, "actions/b.toml": None},
        {"actions/a.toml": action_toml("a", "enable_kube_config = false", step=step())},
        {"actions/b.toml": action_toml("b")},
        {"p.rego": "# A comment.\n" + GUARD.replace("\t", "  ")},
    ],
)
def test_a_release_that_only_narrows_needs_no_new_approval(tmp_path, approval, files):
    assert refusals(release(tmp_path, files), *approval) == []


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"permissions/on.toml": role_toml("custom", policy(LIST), name="on")}, "gained access"),
        ({"permissions/new.toml": role_toml("custom", name="new")}, "role `new` is new"),
        ({"permissions/off.toml": custom("off", "true")}, "now starts on"),
        ({"actions/a.toml": action_toml("a", trigger=CRON, step=step("id"))}, "its code"),
        ({"actions/a.toml": action_toml("a", trigger=CRON, step=step(token="x1"))}, "environment"),
        ({"actions/a.toml": action_toml("a", AS_PROVISION, CRON, step())}, "`provision` now runs"),
        ({"actions/b.toml": action_toml("b", AS_PROVISION, CRON)}, "its triggers"),
        ({"actions/b.toml": action_toml("b", f'{AS_PROVISION}\nimage = "x"')}, "its image"),
        ({"actions/remote.toml": FILES["actions/remote.toml"].replace("0123", "4567")}, "its code"),
        ({"inputs.toml": FILES["inputs.toml"].replace("get", "delete")}, "inputs' defaults"),
        ({"runner.toml": 'runner_type = "aws"\ninit_script_url = "https://x.test"'}, "other code"),
        ({"policies.toml": FILES["policies.toml"] + CLUSTER, "g.yaml": GENERATING}, "the cluster"),
        ({"actions/c.toml": action_toml("c")}, "new action `c`"),
        ({"runbooks/r.toml": FILES["runbooks/r.toml"].replace("true", "id")}, "`s` changed"),
        ({"policies.toml": None}, "was removed"),
        ({"p.rego": GUARD.replace("why\n", "why ")}, "may be weaker"),
        ({"stack.toml": STACK.replace("1.yaml", "2.yaml")}, "changed nested stack"),
        ({"policykit.toml": WAIVER.format("unapproved-change")}, "is new, until"),
        ({"metadata.toml": 'version = "v2"\ndisplay_name = "Other"'}, "for app `Sample`"),
    ],
)
def test_a_release_that_goes_further_is_refused(tmp_path, approval, files, says):
    standing = Standing(load_approval(approval[1], approval[3]), load(release(tmp_path, files)))
    found = standing.app_findings(date.fromisoformat(DAY))
    assert any(says in each.message for each in found if each.severity == "error")


def test_a_change_that_cannot_be_decided_is_refused(tmp_path, approval):
    odd = allow("s3:GetObject", Condition={"StringSoundsLike": {"k": "v"}})
    checked = run_json("check", release(tmp_path, statements=(LIST, odd)), *approval)
    assert "undecided" in [f["verdict"] for f in findings(checked, "unapproved-change")]
    assert checked.status == 1


def test_a_script_that_appears_under_an_absolute_path_is_refused(tmp_path, review):
    script = f'inline_contents = "file://{tmp_path}/app/run.sh"'
    app = sample_app(tmp_path / "app", files={"actions/a.toml": action_toml("a", step=script)})
    own = review._replace(pack=make_pack(app, tmp_path / "pack"))
    words = own.approve(tmp_path / "approval.json")
    (app / "run.sh").write_text("id")
    refused = run("check", app, *words)
    assert (refused.status, "relative paths" in refused.err) == (2, True)


def test_a_condition_is_shown_by_check_and_by_the_gate(tmp_path, review, approval):
    assert "not checked: Call us first" in run("check", review.pack, *approval).out
    assert admit(tmp_path, "b", *approval) == set()
    assert "not checked: Call us first" in run("admit", tmp_path / "job.json", *approval).out


def test_a_baseline_does_not_hide_a_change(tmp_path, approval):
    app = release(tmp_path / "app", statements=(LIST, allow("sqs:ListQueues")))
    run("check", app, *approval, "--write-baseline", tmp_path / "known.json")
    assert refusals(app, *approval, "--baseline", tmp_path / "known.json")


def test_an_approval_holds_through_its_last_day(tmp_path, approval):
    app = release(tmp_path)
    assert refusals(app, *approval, "--date", "2030-06-30") == []
    assert refusals(app, *approval, "--date", "2030-07-01") == [
        "the approval expired on 2030-06-30"
    ]
    assert admit(tmp_path, "b", *approval, "--date", "2030-07-01") == {"expired-approval"}


def test_an_approval_counts_only_with_the_key_that_signed_it(tmp_path, approval):
    app, other = release(tmp_path / "app"), key_pair(tmp_path, "other")[1]
    for words in ([], ["--approval-key", other]):
        assert run("check", app, *approval[:2], *words).status == 2


def test_a_changed_action_stops_only_itself_and_more_access_stops_all(tmp_path, approval):
    changed = release(
        tmp_path / "1", {"actions/b.toml": action_toml("b", AS_PROVISION, step=step("id"))}
    )
    assert admit(tmp_path, "b", "--app", changed, script="id") == set()
    assert admit(tmp_path, "b", "--app", changed, *approval, script="id") == {"unapproved-change"}
    assert admit(tmp_path, "a", "--app", changed, *approval) == set()
    wider = release(tmp_path / "2", statements=(allow("sqs:ListQueues"),))
    assert admit(tmp_path, "a", "--app", wider, *approval) == {"unapproved-change"}


def test_without_an_app_jobs_are_held_to_the_approved_one(tmp_path, approval):
    assert admit(tmp_path, "b", *approval) == set()
    assert admit(tmp_path, "b", *approval, script="id") == {"unreviewed-source"}


def test_an_approval_for_one_install_covers_no_other(tmp_path, review):
    app = release(tmp_path / "app")
    pack = make_pack(app, tmp_path / "pack", "--install-id", "acme")
    words = review._replace(pack=pack).approve(tmp_path / "approval.json")
    assert refusals(app, *words) == []
    assert "`acme`, not `other`" in refusals(app, *words, "--install-id", "other")[0]
    assert admit(tmp_path, "b", *words, install="acme") == set()
    assert admit(tmp_path, "b", *words, install="other") == {"wrong-approval"}


def test_the_customers_rules_and_promises_travel_and_no_waiver_silences_them(tmp_path, review):
    app = release(tmp_path / "app", settings=WAIVER.format("promise") + WAIVER.format("mine"))
    rule, promise = tmp_path / "mine.rego", tmp_path / "mine.toml"
    rule.write_text('package nuon\n\ndeny contains "not b" if input.action.name == "b"\n')
    promise.write_text('[[promises]]\nrole = "maintenance"\nnever = ["ec2:DescribeTags"]\n')
    own = review._replace(pack=make_pack(app, tmp_path / "pack"))
    words = own.approve(tmp_path / "approval.json", "--rules", rule, "--promises", promise)
    rule.unlink(), promise.unlink()
    found = findings(run_json("check", app, *words))
    errors = {f["rule"]: f for f in found if f["severity"] == "error" and not f["waived"]}
    assert set(errors) == {"mine", "promise"}
    assert errors["promise"]["location"]["file"] == "promises/mine.toml"
    assert admit(tmp_path, "b", *words) == {"mine", "promise"}


def test_a_pack_that_does_not_verify_is_not_approved(tmp_path, review):
    pack = make_pack(release(tmp_path / "app"), tmp_path / "pack")
    assert run("approve", pack, "--key", review.key, "--out", pack / "approval.json").status == 2
    assert run("approve", pack, "--key", review.key, "--vendor-key", review.public).status == 1
    edit(pack / "report.html", "Sample", "Simple")
    sign_again(pack, review.key)
    assert faults(pack)
    assert run("approve", pack, "--key", review.key).status == 1
    assert not (tmp_path / "pack.approval.json").exists()


def test_a_stored_approval_still_holds(tmp_path):
    stored = FIXTURES / "stored"
    words = [
        "--approval",
        stored / "approval-v1.json",
        "--approval-key",
        stored / "approval-v1.pub",
    ]
    checked = run_json("check", stored / "pack-v1", *words, "--date", DAY)
    assert not [f for f in findings(checked) if "approv" in f["rule"] and f["severity"] != "note"]
    wider = sample_app(tmp_path, allow("s3:*"))
    assert findings(run_json("check", wider, *words, "--date", DAY), "unapproved-change")
