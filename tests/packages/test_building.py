"""`package init` and `package build`."""

import os
import shutil

import pytest

from policykit.checks.packages import package_names, shipped_package
from policykit.core.errors import PolicykitError
from policykit.packages.directory import read_package
from policykit.packages.secrets import embedded_secrets
from tests.support.cli import run, run_json
from tests.support.outside import FIXTURES, ROOT, program
from tests.support.packages import built, infrastructure, key_files, nothing_named, rule

DENY = 'deny contains "no" if input.x'
POLICY = (ROOT / "kyverno/security-basic/manifest/host-volume/policy.yaml").read_text()
OPEN_PORT = """
resource "aws_security_group" "ssh" {
  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = [%s]
  }
}
"""


def terraform(directory, text, **options):
    return built(directory, {"infra/main.tf": text}, infrastructure("terraform"), **options)


def test_the_starter_builds_to_the_same_bytes_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    key = key_files(tmp_path)[0]
    assert run("package", "init", "acme").status == 0
    assert "already has" in run("package", "init", "acme").err
    first = run_json("package", "build", "acme", "--key", key, "--strict").json
    assert (first["scans"]["tests"], first["file"]) == ("passed", "acme-0.1.0.tar.gz")
    monkeypatch.chdir(shutil.copytree("acme", tmp_path / "elsewhere"))
    os.utime("promises.toml", (0, 0))
    (tmp_path / "elsewhere/promises.toml").chmod(0o700)
    (tmp_path / "elsewhere/.env").write_text("left out")
    key = shutil.copy(key, "left-out.key")
    for _ in range(2):  # The second time, the first archive lies in the directory.
        assert run_json("package", "build", "--key", key).json["package"] == first["package"]


@pytest.mark.parametrize("name", package_names())
def test_a_shipped_package_builds_with_the_rules_that_a_check_runs(name, tmp_path):
    words = ("--key", key_files(tmp_path)[0], "--out", tmp_path, "--no-checkov")
    result = run_json("package", "build", name, *words)
    assert (result.status, result.json["scans"]["tests"]) == (0, "passed")
    assert {finding["rule"] for finding in result.json["findings"]} <= {"scan-not-run"}
    rules = read_package(ROOT / "rego" / name).rules
    assert (rules.files, rules.states_unknowns) == (shipped_package(name).files, True)


@pytest.mark.parametrize("engine", ["opa", "kyverno"])
def test_the_starter_passes_on_the_real_programs(engine, tmp_path):
    program(engine)
    run("package", "init", tmp_path / "acme")
    words = ("--key", key_files(tmp_path)[0], "--out", tmp_path, "--strict", "--engine", engine)
    assert run("package", "build", tmp_path / "acme", *words).status == 0


def test_a_failing_test_stops_the_build(tmp_path):
    test = {
        "manifest/names_test.rego": "package own_test\n\ntest_it if count(data.own.deny) == 1\n"
    }
    result = built(tmp_path, nothing_named("bad") | test)
    (finding,) = result.findings
    assert (finding.rule, finding.location.file) == ("failed-test", "manifest/names_test.rego")
    assert (result.package, list(tmp_path.glob("*.tar.gz"))) == (None, [])


def test_a_step_that_did_not_run_is_said_and_signed(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    more = nothing_named("bad") | {"infra/x": ""}
    manifest = infrastructure("pulumi", more=f'sha256 = ["{"a" * 64}"]')
    result = built(tmp_path, more, manifest, checkov=True)
    undecided = dict.fromkeys(("tests", "rules", "checkov"), "undecided")
    assert result.package.scans == {"secrets": "passed", **undecided}
    assert built(tmp_path, more, manifest, checkov=True, strict=True).package is None


UNSOUND = {
    "no id": ({"changes/a.rego": f"package a\n{DENY}"}, "custom.id"),
    "no result": ({"changes/a.rego": rule('denny contains "x" if input.x')}, "defines no rule"),
    "conftest's name": ({"changes/a.rego": rule(f"{DENY}\nviolation contains 1")}, "`violation`"),
    "drift on a plan": ({"changes/a.rego": rule("check_drift contains 1")}, "`check_drift`"),
    "at the root": ({"a.rego": f"package nuon\n{DENY}"}, "rules/"),
    "rego on a job": ({"job/a.rego": rule(DENY)}, "rules/"),
    "mistyped folder": ({"chnages/a.rego": rule(DENY)}, "no rule that will be queried"),
    "kyverno on a plan": ({"changes/a.yaml": POLICY}, "not run from here"),
    "data": ({"changes/a.rego": rule("deny contains x if x := data.bad.x")}, "undefined"),
    "syntax": ({"changes/a.rego": rule("deny contains {")}, "changes/a.rego"),
    "waivers": ({"promises.toml": 'warn_when_undecided = ["x"]'}, "cannot set"),
    "no such cloud": ({"promises.asw.toml": ""}, "for no cloud"),
    "bad promise": ({"promises.toml": '[[promises]]\nrole="*"\nnever=["admn"]'}, "`admin`"),
    "empty": ({}, "holds no rule"),
}


@pytest.mark.parametrize(("more", "message"), UNSOUND.values(), ids=UNSOUND)
def test_a_rule_that_would_never_run_is_refused(more, message, tmp_path):
    with pytest.raises(PolicykitError, match=message):
        built(tmp_path, more)


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("format = 2\nnew = 1", r"package.toml:3:10: .* only `format = 1`"),
        ('descripton = ""', r"package.toml:3:\d+: unknown key .* `description`"),
        ("license = 1", r"package.toml:3:11: `license` is not valid"),
        (infrastructure("chef"), r"package.toml:6:8: `tool` is not valid"),
        (infrastructure("terraform", "../source"), "nothing inside the package"),
        (infrastructure("terraform", "."), "nothing inside the package"),
        (infrastructure("terraform") * 2, "same name and cloud"),
    ],
)
def test_a_bad_manifest_is_placed(manifest, message, tmp_path):
    with pytest.raises(PolicykitError, match=message):
        built(tmp_path, manifest=manifest)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("policykit.toml", '[[promises]]\nrole = "maintenance"\nnever = ["admin"]'),
        ("promises/aws.toml", '[[promises]]\nrole = "maintenance"\nnever = ["admin"]'),
        ("manifest/a.json", '{\n"apiVersion": "kyverno.io/v1",\n"kind": "ClusterPolicy"\n}'),
        ("manifest/a.YAML", POLICY),
        ("manifest/a.Rego", rule(DENY)),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_whose_name_hides_its_rules_is_refused(path, text, tmp_path):
    with pytest.raises(PolicykitError, match="will never be"):
        built(tmp_path, {**nothing_named("bad"), path: text})


def test_a_link_in_the_directory_is_refused(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "key").symlink_to(key_files(tmp_path)[1])
    with pytest.raises(PolicykitError, match="is a link"):
        built(tmp_path)


SECRETS = [
    "-----BEGIN EC PRIVATE" + " KEY-----",
    "AKIA" + "A1" * 8,
    "aws_secret_access_key = " + "Ab/d" * 10,
    "AccountKey=" + "Ab+d" * 22,
    "ghp_" + "a1" * 18,
    "AIza" + "b" * 35,
    "postgres://app:made-up@db/app",
    'master_password = "made-up-1234"',
    "DB_PASSWORD: made-up-1234",
]


@pytest.mark.parametrize("secret", SECRETS, ids=range(len(SECRETS)))
def test_a_secret_is_found_and_never_shown(secret, tmp_path):
    source = tmp_path / "acme"
    run("package", "init", source)
    (source / "changes/broken.rego").write_text(f"not rego\n{secret}\n", encoding="utf-16")
    for form in ("text", "json"):
        words = ("--key", key_files(tmp_path)[0], "--out", tmp_path, "--format", form)
        result = run("package", "build", source, *words)
        assert (result.status, "embedded-secret" in result.out) == (1, True)
        assert secret[-12:] not in result.out + result.err


@pytest.mark.parametrize(
    "line",
    [
        "password = var.db_password_2",
        'password = "${var.password1}"',
        "secret: customer-credentials",
        'secret = "arn:aws:secretsmanager:us-east-1:111122223333:secret:x"',
        "https://example.com:8443/a@b",
        'token := "made-up-1234" # policykit:not-a-secret',
    ],
)
def test_what_only_names_a_secret_passes(line):
    assert list(embedded_secrets({"a": line.encode()})) == []


@pytest.mark.parametrize(
    ("source", "outcome"),
    [('"0.0.0.0/0"', "failed"), ("var.office", "undecided"), ('"10.0.0.0/8"', "passed")],
)
def test_our_rules_judge_terraforms_source(source, outcome, tmp_path):
    result = terraform(tmp_path, OPEN_PORT % source)
    assert (result.scans["rules"], result.package is None) == (outcome, outcome == "failed")
    places = [str(f.location) for f in result.findings if f.rule == "open-admin-port"]
    assert places == ([] if outcome == "passed" else ["infra/main.tf:2:1"])


@pytest.mark.parametrize(
    "text",
    ['module "m" {\n source = "a/b/c"\n}\n', 'resource "a" "b" {\n dynamic "c" {\n }\n}\n'],
)
def test_what_a_sketch_cannot_show_is_undecided(text, tmp_path):
    assert terraform(tmp_path, text).scans["rules"] == "undecided"


@pytest.mark.parametrize("text", ['resource "a" {\n b = 1\n}\n', "resource = 1\n", "resource {{"])
def test_bad_terraform_is_an_error(text, tmp_path):
    with pytest.raises(PolicykitError, match=r"infra/main\.tf"):
        terraform(tmp_path, text)


@pytest.mark.parametrize("cloud", ["aws", "azure", "gcp"])
def test_a_sketch_refuses_no_sound_source_and_catches_a_careless_one(cloud, tmp_path):
    sound, careless = (FIXTURES / f"plans/{cloud}-{kind}.tf" for kind in ("sound", "careless"))

    def errors(findings):
        return {f["rule"] for f in findings if f["severity"] == "error"}

    def sketched(file):
        # The fixtures' dummy credentials would stop the build at an earlier step.
        lines = file.read_text().splitlines()
        for finding in embedded_secrets({"a": file.read_bytes()}):
            lines[finding.location.line - 1] += " # policykit:not-a-secret"
        found = terraform(tmp_path, "\n".join([*lines, ""])).findings
        return {f.rule for f in found if f.severity == "error"}

    planned = errors(run_json("admit", careless.with_suffix(".json")).json["findings"])
    assert sketched(sound) == set()
    assert set() < sketched(careless) <= planned


def test_our_rules_and_checkov_judge_a_template(tmp_path):
    program("checkov")
    template = "Resources:\n  Files:\n    Type: AWS::S3::Bucket\n"
    template += "    Properties: {AccessControl: PublicRead}\n"
    manifest = infrastructure("cloudformation", "stack.yml")
    result = built(tmp_path, {"stack.yml": template}, manifest, checkov=True)
    assert (result.scans["rules"], result.scans["checkov"]) == ("failed", "failed")
    places = {f.rule: (f.location.file, f.location.line) for f in result.findings}
    assert places["checkov"] == ("stack.yml", 2)
