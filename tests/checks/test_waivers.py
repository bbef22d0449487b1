import json

import pytest

from policykit.checks.baseline import Baseline, baseline_text
from policykit.core.findings import Finding, Severity
from tests.support.cli import run, run_json
from tests.support.outside import FIXTURES
from tests.support.sample import allow, findings, sample_app

READ_SECRETS = allow("secretsmanager:GetSecretValue")


def waiver(subject="maintenance"):
    return (
        f'[[waivers]]\nrule = "secret-read"\nsubject = "{subject}"\n'
        'reason = "Rotates the licence"\nowner = "platform"\nexpires = 2030-01-31\n'
    )


def test_a_waiver_holds_through_its_last_day(tmp_path):
    app = sample_app(tmp_path, READ_SECRETS, settings=waiver())
    last_day = run_json("check", app, "--date", "2030-01-31")
    assert (last_day.status, [f["waived"] for f in findings(last_day)]) == (0, [True])
    assert last_day.json["summary"]["waived"] == 1
    after = run_json("check", app, "--date", "2030-02-01")
    assert (after.status, [f["rule"] for f in findings(after)]) == (
        1,
        ["secret-read", "expired-waiver"],
    )


def test_a_waiver_for_another_subject_is_unused(tmp_path):
    app = sample_app(tmp_path, READ_SECRETS, settings=waiver("maintenace"))
    result = run_json("check", app, "--date", "2029-01-01")
    assert result.status == 1
    assert findings(result, "unused-waiver")[0]["help"] == "did you mean `maintenance`?"


def test_a_baseline_fails_only_new_findings_and_survives_moved_lines(tmp_path):
    app, baseline = sample_app(tmp_path / "app", READ_SECRETS), tmp_path / "baseline.json"
    assert run("check", app, "--write-baseline", baseline).status == 0
    sample_app(app, allow("ec2:DescribeTags"), allow("s3:ListAllMyBuckets"), READ_SECRETS)
    assert run("check", app, "--baseline", baseline).status == 0
    sample_app(app, READ_SECRETS, allow("iam:PutRolePolicy"))
    result = run_json("check", app, "--baseline", baseline)
    assert (result.status, [f["rule"] for f in findings(result) if not f["waived"]]) == (
        1,
        ["escalation"],
    )


def test_a_stored_baseline_of_version_1_opens(tmp_path):
    stored, newer = FIXTURES / "stored" / "baseline-v1.json", tmp_path / "baseline.json"
    app = sample_app(tmp_path / "app", READ_SECRETS)
    assert run("check", app, "--baseline", stored).status == 0
    newer.write_text(json.dumps(json.loads(stored.read_text()) | {"baseline_version": 2}))
    assert "version 2" in run("check", app, "--baseline", newer).err


@pytest.mark.parametrize(
    ("rule", "unused"),
    [("public-storage", False), ("own", False), ("secret-read", True), ("public-storge", True)],
)
def test_a_waiver_that_only_the_gate_can_use_is_not_unused(tmp_path, rule, unused):
    files = {
        "policies.toml": '[[policy]]\ntype = "terraform_module"\nengine = "opa"\n'
        'contents = "./policies/own.rego"\n',
        "policies/own.rego": 'package nuon\n\ndeny contains "no" if input.plan.errored\n',
    }
    app = sample_app(tmp_path, settings=waiver().replace("secret-read", rule), files=files)
    result = run_json("check", app, "--date", "2029-01-01")
    assert bool(findings(result, "unused-waiver")) == unused


def test_no_waiver_silences_a_package_that_the_customer_asks_for(tmp_path):
    app = sample_app(tmp_path / "app", READ_SECRETS, settings=waiver())
    (tmp_path / "ours.toml").write_text('packages = ["iam-management"]')
    result = run_json("check", app, "--promises", tmp_path / "ours.toml", "--date", "2029-01-01")
    assert (result.status, findings(result, "secret-read")[0]["waived"]) == (1, False)
    assert "do not apply" in findings(result, "unused-waiver")[0]["help"]


def test_a_baseline_of_one_app_does_not_cover_its_twin(tmp_path):
    one, two = (sample_app(tmp_path / name, READ_SECRETS) for name in ("one", "two"))
    run("check", one, "--write-baseline", tmp_path / "known.json")
    assert run("check", one, two, "--baseline", tmp_path / "known.json").status == 1


@pytest.mark.parametrize(
    ("was", "now", "known"),
    [
        ("2 files are lost: `a` and `b`", "1 file is lost: `b`", True),
        ("2 files are lost: `a` and `b`", "2 files are lost: `b` and `a`", True),
        ("2 files are lost: `a` and `b`", "2 files are lost: `a` and `c`", False),
        ("1 file is lost: `a`", "2 files are lost: `a` and `b`", False),
        ("`a`, `b`, `c` and 3 more drift", "`b`, `c`, `d` and 2 more drift", True),
        ("`a`, `b`, `c` and 3 more drift", "`b`, `c`, `d` and 3 more drift", False),
        ("`a`, `b`, `c` and 3 more drift", "`a`, `b`, `c` and 4 more drift", False),
        ("`a` can read secrets, after another step", "`a` can read secrets", False),
    ],
)
def test_a_baseline_holds_a_finding_that_shrinks_and_not_one_that_grows(was, now, known):
    before, after = (Finding("rule", Severity.ERROR, "app", message) for message in (was, now))
    baseline = Baseline(json.loads(baseline_text([("app", before)]))["findings"])
    assert baseline.apply("app", [after])[0].waived == known
