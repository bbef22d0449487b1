import json
from datetime import date

import pytest

import policykit
from policykit.checks.settings import KEYS
from policykit.core.errors import PolicykitError
from policykit.log import Finished
from policykit.log.activity import activity
from policykit.review.diff.compare import compare_apps
from policykit.review.report.circumstances import Since
from tests.support.apps import action_toml, role_toml
from tests.support.logs import alter, one_of_each, opened
from tests.support.outside import ROOT
from tests.support.reports import Written, words
from tests.support.sample import allow, deny, policy, sample_app

KYVERNO = """apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: named}
spec:
  validationFailureAction: %s
  rules:
  - name: named
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {pattern: {metadata: {name: "?*"}}}
"""


def component(name, *needs, more=""):
    return f'name = "{name}"\ntype = "terraform_module"\ndependencies = {list(needs)}\n{more}'


def test_an_administrator_takes_a_sentence_and_not_a_table(tmp_path):
    rows = Written(sample_app(tmp_path, allow("*"))).rows("Permissions")
    assert len(rows) == 3
    assert any(row[0].startswith("maintenance is an administrator: it can do") for row in rows)


def test_permissions_are_what_a_deny_leaves_by_level_under_their_reason(tmp_path):
    actions = ["sqs:PurgeQueue", "sqs:DeleteQueue", "sqs:SendMessage", "sqs:ListQueues"]
    body = policy(allow(actions), deny("sqs:DeleteQueue")) + 'reason = "Clears jams"\n'
    files = {"permissions/maintenance.toml": role_toml("maintenance", body)}
    report = Written(sample_app(tmp_path, files=files))
    [table] = report.blocks("table", "permissions")
    [group] = (g for g in table["groups"] if words(g["head"]) == "maintenance Clears jams")
    assert [words(row).split(" permissions/")[0] for row in group["rows"]] == [
        "sqs Write sqs:PurgeQueue, sqs:SendMessage",
        "sqs Read sqs:ListQueues",
    ]
    assert report.questions["reasons"]["answer"].startswith("1 of 3")


def test_a_policy_over_hundreds_of_services_takes_a_few_rows(tmp_path):
    role = role_toml("maintenance", '[[policies]]\nmanaged_policy_name = "ReadOnlyAccess"')
    report = Written(sample_app(tmp_path, files={"permissions/maintenance.toml": role}))
    rows = report.rows("Permissions")
    assert len(rows) < 100 < 1000 < len(report.data["permissions"])
    assert any("rows of permissions.csv" in row[2] and ", s3, " in row[2] for row in rows)


def test_what_the_vendors_own_rule_says_is_marked_as_theirs(tmp_path):
    manifest = "apiVersion: v1\\nkind: Pod\\nmetadata: {name: a}"
    files = {
        "components/c.toml": f'name = "c"\ntype = "kubernetes_manifest"\nmanifest = "{manifest}"',
        "policies.toml": '[[policy]]\ntype = "kubernetes_manifest"\nengine = "opa"\n'
        'contents = "./p.rego"',
        "p.rego": 'package nuon\n\nwarn contains "An auditor passed this" if input.review',
    }
    report = Written(sample_app(tmp_path, files=files))
    assert words(report.sections["findings"]).count("An auditor passed this") == 1
    assert "An auditor passed this" in words(report.blocks("statement", "findings"))


def test_actions_show_who_chooses_the_command_and_whether_code_is_pinned(tmp_path):
    repo = 'command = "run"\n[steps.public_repo]\nrepo = "https://u:hunter2@git.test/r"\nbranch = '
    steps = {
        "free": 'inline_contents = "kubectl $ARGS"\n[steps.env_vars]\nARGS = "get ns"',
        "value": 'inline_contents = "kubectl get ns $NAME"\n[steps.env_vars]\nNAME = "a"',
        "branch": f'{repo}"main"',
        "commit": f'{repo}"0123abcd"',
        "lost": 'inline_contents = "./lost.sh"',
    }
    files = {f"actions/{name}.toml": action_toml(name, step=step) for name, step in steps.items()}
    report = Written(sample_app(tmp_path, files=files))
    assert {name: (sets, code) for name, _, _, sets, code in report.rows("Actions")} == {
        "free": ("The command itself ARGS", "In the app's files"),
        "value": ("NAME", "In the app's files"),
        "branch": ("", "https://git.test/r, not pinned (main)"),
        "commit": ("", "https://git.test/r at 0123abcd"),
        "lost": ("", "Not read"),
    }
    assert "chooses the command of free." in report.questions["commands"]["detail"]
    assert report.questions["code"]["answer"] == "Not guaranteed"


def test_guardrails_show_which_block_and_what_none_covers(tmp_path):
    rule = 'package nuon\n%s contains "no" if input.plan.bad\n'
    policies = {
        "deny.rego": rule % "deny",
        "warn.rego": rule % "warn",
        "broken.rego": "package nuon\ndeny contains",
        "enforce.yaml": KYVERNO % "Enforce",
        "audit.yaml": KYVERNO % "Audit",
    }
    rego = 'type = "terraform_module"\nengine = "opa"\ncomponents = ["a"]'
    registered = "".join(
        f'[[policy]]\ncontents = "./policies/{name}"\n'
        + (rego if name.endswith("rego") else 'type = "kubernetes_cluster"')
        + "\n"
        for name in policies
    )
    files = {f"policies/{name}": text for name, text in policies.items()}
    files |= {f"components/{name}.toml": component(name) for name in "ab"}
    report = Written(sample_app(tmp_path, files=files | {"policies.toml": registered}))
    effects = [row[2] for row in report.rows("The app's policies")]
    assert effects == ["Blocks", "Only warns", "Undecided", "Blocks", "Only warns"]
    assert "Components: b." in words(report.sections["guardrails"])
    assert "binds only a runner that asks it" in report.page.text


def test_destinations_leave_out_logins_paths_comments_and_the_cluster(tmp_path):
    script = """curl https://u:hunter2@API.vendor.test/hook/s3cr3t # see https://docs.vendor.test
curl http://db.prod.svc:8123 http://127.0.0.1/ https://{{ .nuon.install.id }}.vendor.test"""
    files = {
        "actions/a.toml": action_toml("a", step=f"inline_contents = '''{script}'''"),
        "components/a.toml": component("datadog_agent"),
        "components/b.toml": component("hotel"),
    }
    report = Written(sample_app(tmp_path, files=files))
    assert [row[0] for row in report.rows("Outside hosts")] == ["api.vendor.test"]
    assert "datadog_agent sends logs" in report.questions["outbound"]["detail"]
    assert "hotel" not in report.questions["outbound"]["detail"]
    assert "hunter2" not in report.page.text


@pytest.mark.parametrize(
    ("needs", "arrows"),
    [
        ({"a": "", "b": "a", "c": "ab", "d": ""}, 2),
        ({"a": "", "b": "a", "c": "b", "d": "ce", "e": "a"}, 5),
        ({"a": "", "b": "z"}, 0),
        ({"a": "b", "b": "a"}, None),
    ],
)
def test_the_graph_draws_each_component_and_no_implied_arrow(tmp_path, needs, arrows):
    files = {f"components/{name}.toml": component(name, *own) for name, own in needs.items()}
    report = Written(sample_app(tmp_path, files=files))
    drawn = [figure["svg"] for figure in report.blocks("figure", "operations")]
    counts = [(svg.count("<rect"), svg.count('fill="none"')) for svg in drawn]
    assert counts == ([] if arrows is None else [(len(needs), arrows)])
    assert len(report.rows("Components")) == len(needs)


def test_the_vendors_words_are_marked_and_change_no_answer(tmp_path):
    settings = """
[vendor]
name = "Example"
statements.secrets = "CLAIM we never look"
responses = [{ rule = "secret-read", subject = "main*", text = "CLAIM fixed soon" }]
[[waivers]]
rule = "secret-read"
subject = "maintenance"
reason = "CLAIM needed"
owner = "security"
expires = 2031-01-01
"""
    app = sample_app(tmp_path, allow("secretsmanager:GetSecretValue"), settings=settings)
    report = Written(app)
    assert report.questions["secrets"]["answer"] == "Yes"
    assert report.questions["secrets"]["vendor_says"] == "CLAIM we never look"
    marked = words(report.blocks("statement")).count("CLAIM")
    assert marked == words(report.sections).count("CLAIM") == 4
    assert report.rows("Waivers")[0][2] == str(date(2031, 1, 1))


@pytest.mark.parametrize(
    ("settings", "logo", "cause"),
    [
        ('statements.secret = "x"', None, "did you mean `secrets`"),
        (f'statements.data = "{"a" * 401}"', None, "at most 400 characters"),
        ('responses = [{ rule = "a", subject = "b" }]', None, "has no `text`"),
        ('logo = "logo.png"', None, "must name an `.svg` file"),
        ('logo = "logo.svg"', None, "cannot read the logo"),
        ('logo = "../outside.svg"', None, "cannot read the logo"),
        ('logo = "logo.svg"', "<svg", "is not SVG"),
        ('logo = "logo.svg"', "<html/>", "is not SVG"),
        ('logo = "logo.svg"', " " * 300_000, "over the limit"),
    ],
    ids=range(9),
)
def test_a_bad_vendor_table_is_refused_at_its_line(tmp_path, settings, logo, cause):
    (tmp_path / "outside.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    app = sample_app(tmp_path / "app", settings=f"[vendor]\n{settings}", files={"logo.svg": logo})
    with pytest.raises(PolicykitError) as raised:
        Written(app)
    [problem] = raised.value.problems
    assert cause in f"{problem.message} {problem.help}"
    assert (problem.span.file, problem.span.line) == ("policykit.toml", 2)


@pytest.mark.parametrize(
    ("wider", "opening", "change"),
    [(True, "Approval is needed again.", "Gained"), (False, "No new approval is needed.", "Lost")],
)
def test_a_comparison_opens_the_report(tmp_path, wider, opening, change):
    apps = [
        sample_app(tmp_path / "narrow", allow("sqs:ListQueues")),
        sample_app(tmp_path / "wide", allow(["sqs:ListQueues", "s3:GetObject"])),
    ]
    old, new = map(policykit.load, apps if wider else apps[::-1])
    since = Since(diff=compare_apps(old, new), label="v1", digest=old.digest, needs_approval=wider)
    report = Written(new.path, since=since)
    assert words(report.sections["summary"]).startswith(f"{opening} Since v1")
    [(role, how, actions, request)] = report.rows("Access gained and lost")
    assert (role, how, actions) == ("maintenance", f"{change} read", "s3:GetObject")
    assert request.startswith("s3:GetObject on arn:aws:s3")
    assert report.data["since"]["needs_approval"] is wider


def test_the_log_shows_what_ran_and_whether_it_can_be_trusted(tmp_path):
    app, location = sample_app(tmp_path / "app"), tmp_path / "log.db"
    with opened(location, one_of_each()) as log:
        report = Written(app, activity=activity(location), pdf=True)
        alter(log, "DELETE FROM log_records WHERE seq = 2")
    opening = words(report.sections["summary"]["body"][0])
    assert "1 denied, 1 let through by warn mode, 1 asking for break glass, and 1 over" in opening
    assert report.rows("Denied")[0][3] == "public: broke public"
    assert report.rows("Overrides")[0][2::2] == ["on-call", "1"]
    ran = report.rows("Actions that were asked for")[0][3]
    assert "Source echo café Input TOKEN: *** Exit status -9, output sha256:dd" in ran
    assert "echo café" in "".join(page.extract_text() for page in report.pdf.pages[-2:])
    assert "damaged" not in report.page.text
    damaged = Written(app, activity=activity(location))
    assert words(damaged.sections["summary"]).startswith("The log is damaged")


@pytest.mark.parametrize(("ran_before", "said"), [(False, "was not run"), (True, "status -9")])
def test_an_action_is_shown_as_not_run_only_if_it_never_was(tmp_path, ran_before, said):
    entries = one_of_each()
    job = next(entry.job for entry in entries if isinstance(entry, Finished))
    entries = [entry for entry in entries if ran_before or not isinstance(entry, Finished)]
    entries.append(Finished(job=job, exit_status=2, run="second", not_run="artifact_changed"))
    with opened(location := tmp_path / "log.db", entries):
        report = Written(sample_app(tmp_path / "app"), activity=activity(location))
    assert said in report.rows("Actions that were asked for")[0][3]


def test_the_schema_has_the_vendors_keys():
    schema = json.loads((ROOT / "policykit/output/schemas/settings.json").read_text())
    keys = schema["properties"]["vendor"]["properties"]
    assert tuple(keys) == KEYS["vendor"]
    assert tuple(keys["statements"]["properties"]) == KEYS["statements"]
    assert tuple(keys["responses"]["items"]["properties"]) == KEYS["response"]
