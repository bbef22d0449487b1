import json
import subprocess
import time

import pytest

from tests.support.apps import action_toml, write_app
from tests.support.cli import run_json
from tests.support.jobs import admit, change, found, plan, write
from tests.support.outside import CORPUS, FIXTURES, needs_corpus, program
from tests.support.waiting import free_port

JOB = plan(change("aws_x.a", {}))
POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"hostPID": True}}
DENIED = [("error", "violated")]
LISTING = """package nuon
warn contains sprintf("%s: %v", [c.address, c.change.actions]) if {
    some c in input.plan.resource_changes
}
warn contains sprintf("%d keys", [count(input)]) if true
"""


def kyverno(directory, kind, pattern):
    match = {"any": [{"resources": {"kinds": [kind]}}]}
    validate = {"failureAction": "Enforce", "message": "no", "pattern": pattern}
    spec = {"rules": [{"name": "a", "match": match, "validate": validate}]}
    head = {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "own"}}
    return write(directory, "policy.yaml", {**head, "spec": spec})


def test_a_misspelt_package_is_an_error(tmp_path):
    result = admit(tmp_path, JOB, rego='package noun\ndeny contains "no" if true')
    assert (result.status, "no rule that will be queried" in result.out) == (2, True)


@pytest.mark.parametrize(("excepted", "status"), [("pid", 0), ("other", 1)])
def test_conftests_exceptions_apply_by_suffix(tmp_path, excepted, status):
    rule = 'package main\ndeny_pid contains "no" if input.spec.hostPID\n'
    rule += f'exception contains ["{excepted}"] if input.kind == "Pod"'
    assert admit(tmp_path, POD, rego=rule).status == status


@pytest.mark.parametrize("engine", ["embedded", "kyverno"])
def test_kyverno_judges_manifests(tmp_path, engine):
    engine == "embedded" or program(engine)
    policy = kyverno(tmp_path, "Pod", {"spec": {"hostPID": False}})
    assert found(admit(tmp_path, POD, "--rules", policy, "--engine", engine), "own") == DENIED


@pytest.mark.parametrize(("kind", "rule"), [("RunnerJob", "own"), ("*", "nothing-checked")])
def test_kyverno_judges_a_job_only_if_it_names_the_kind(tmp_path, kind, rule):
    policy = kyverno(tmp_path, kind, {"spec": {"component": "db"}})
    result = admit(tmp_path, JOB, "--rules", policy, "--component", "web")
    assert [finding["rule"] for finding in result.json["findings"]] == [rule]


def test_auto_hands_opa_what_the_embedded_engine_lacks(tmp_path):
    program("opa")
    rule = 'package nuon\ndeny contains "no" if rand.intn("a", 1) == 0'
    assert admit(tmp_path, JOB, "--engine", "embedded", rego=rule).status == 2
    assert found(admit(tmp_path, JOB, rego=rule), "own") == DENIED


def test_a_vendors_waiver_does_not_cover_a_customers_rule(tmp_path):
    waiver = (
        '[[waivers]]\nrule = "own"\nsubject = "*"\nreason = "a"\nowner = "a"\nexpires = 2999-01-01'
    )
    app = write_app(tmp_path / "app", files={"policykit.toml": waiver})
    result = admit(tmp_path, JOB, "--app", app, rego='package nuon\ndeny contains "no" if true')
    assert [f["waived"] for f in result.json["findings"] if f["rule"] == "own"] == [False]


@needs_corpus
@pytest.mark.parametrize("path", sorted(CORPUS.glob("plans/*.json")), ids=lambda path: path.stem)
def test_a_nuon_rule_gives_what_opa_gives(tmp_path, path):
    result = admit(tmp_path, {"plan": json.loads(path.read_text())}, rego=LISTING)
    command = [program("opa"), "eval", "-fraw", "-down.rego", "-ijob.json", "data.nuon.warn"]
    theirs = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert sorted(f["message"] for f in result.json["findings"]) == sorted(json.loads(theirs))


def test_check_groups_what_actions_repeat(tmp_path):
    files = {f"actions/a{n}.toml": action_toml(f"a{n}") for n in range(9)}
    rule = "package nuon\ndeny contains input.action.name if input.action.enable_kube_config"
    app, rules = write_app(tmp_path / "app", files=files), write(tmp_path, "own.rego", rule)
    findings = run_json("check", app, "--rules", rules).json["apps"][0]["findings"]
    assert [f["message"] for f in findings if f["rule"] == "own"] == ["a0 (and 8 more cases)"]


@pytest.mark.parametrize(
    ("value", "rule"), [("true", "own"), ("{{ .nuon.id }}", "nothing-checked")]
)
def test_check_reports_no_violation_that_rests_on_a_stand_in(tmp_path, value, rule):
    manifest = f"apiVersion: v1\nkind: A\nmetadata: {{name: a}}\nopen: {value}\n"
    component = f"name = 'a'\ntype = 'kubernetes_manifest'\nmanifest = '''\n{manifest}'''"
    app = write_app(tmp_path / "app", files={"components/a.toml": component})
    rules = write(tmp_path, "own.rego", 'package main\ndeny contains "open" if input.open')
    findings = run_json("check", app, "--rules", rules).json["apps"][0]["findings"]
    assert {f["rule"] for f in findings} & {"own", "nothing-checked"} == {rule}


def test_checkov_names_a_planned_resource():
    program("checkov")
    findings = run_json("admit", FIXTURES / "plans" / "aws-careless.json", "--checkov").json[
        "findings"
    ]
    own = [finding for finding in findings if finding["rule"] == "checkov"]
    assert {finding["severity"] for finding in own} == {"warning"}
    assert any(finding["subject"].startswith("aws_s3_bucket") for finding in own)


def test_a_running_opa_can_be_named(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    command = [program("opa"), "run", "--server", "--skip-version-check", f"--addr={address}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(100):
                rule = 'package main\ndeny contains "no" if input.spec.hostPID'
                result = admit(tmp_path, POD, "--opa-url", f"http://{address}", rego=rule)
                if result.status != 2:
                    break
                time.sleep(0.1)
        finally:
            server.terminate()
    assert found(result, "own") == DENIED


def test_kyverno_judges_the_jobs_role(tmp_path):
    policy = kyverno(tmp_path, "InstallRole", {"spec": {"kind": "!maintenance"}})
    options = ["--app", FIXTURES / "apps" / "ledger", "--component", "storage"]
    assert found(admit(tmp_path, JOB, "--rules", policy, *options), "own") == DENIED


@pytest.mark.parametrize(("unknown", "expected"), [("open", [("error", "undecided")]), ("id", [])])
def test_kyverno_passes_no_unknown_value_that_it_names(tmp_path, unknown, expected):
    changes = [{"change": {"after": {"=(open)": False}}}]
    policy = kyverno(tmp_path, "RunnerJob", {"spec": {"payload": {"resource_changes": changes}}})
    job = plan(change("aws_x.a", {}, {unknown: True}))
    assert found(admit(tmp_path, job, "--rules", policy), "own") == expected


@pytest.mark.parametrize(("action", "severity"), [("deny", "error"), ("warn", "warning")])
def test_a_named_check_has_its_own_action(tmp_path, action, severity):
    rule = f"package nuon.checks\n# METADATA\n# custom: {{action: {action}}}\n"
    rule += 'check_a contains data.nuon.lib.check.finding("no") if input.plan'
    assert found(admit(tmp_path, JOB, rego=rule), "own/check_a") == [(severity, "violated")]


def test_rules_in_a_config_maps_volume_are_all_run(tmp_path):
    (team := tmp_path / "volume/..2026/team").mkdir(parents=True)
    write(team, "pods.rego", 'package nuon\ndeny contains "no" if input.review.object.spec.hostPID')
    volume = tmp_path / "volume"
    (volume / "..data").symlink_to("..2026")
    (volume / "team").symlink_to("..data/team")
    write(volume, "lenient.rego", 'package nuon\ndeny contains "no" if input.review.never')
    assert found(admit(tmp_path, POD, "--rules", volume), "pods") == DENIED


@pytest.mark.parametrize("name", ["shared", "pods.rego"])
def test_a_link_among_rules_that_leads_nowhere_is_refused(tmp_path, name):
    (rules := tmp_path / "rules").mkdir()
    write(rules, "lenient.rego", 'package nuon\ndeny contains "no" if input.review.never')
    (rules / "README.html").symlink_to("../missing")
    assert admit(tmp_path, POD, "--rules", rules).status == 0
    (rules / name).symlink_to("../missing")
    result = admit(tmp_path, POD, "--rules", rules)
    assert result.status == 2 and f"rules/{name}" in result.err
