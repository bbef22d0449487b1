import json
import subprocess

import pytest

from tests.support.apps import action_toml, role_toml, write_app
from tests.support.cli import run, run_json
from tests.support.outside import CORPUS, needs_corpus, program
from tests.support.sample import allow, deny, document, policy, sample_app

GET, PUT = allow("s3:GetObject", "arn:aws:s3:::a/*"), allow("s3:PutObject", "arn:aws:s3:::a/*")
GUARDRAIL = (
    '[[policy]]\ntype = "terraform_module"\nengine = "opa"\ncontents = "./policies/p.rego"\n'
)
RULE = 'package nuon\n\ndeny contains "no" if input.plan.errored\n'


def diff(tmp_path, old, new):
    return run_json("diff", old(tmp_path / "old"), new(tmp_path / "new"))


def with_files(files):
    return lambda directory: sample_app(directory, files=files)


def changes(result):
    return {role["role"]: role["change"] for role in result.json["roles"]}


def messages(result):
    return [change["message"] for change in result.json["changes"]]


@pytest.mark.parametrize(
    ("old", "new", "change", "status"),
    [
        ([GET, PUT], [PUT, GET], "same", 0),
        ([allow(["s3:GetObject", "s3:PutObject"], "arn:aws:s3:::a/*")], [GET, PUT], "same", 0),
        ([GET], [GET, PUT], "wider", 1),
        ([GET, PUT], [GET], "narrower", 0),
        ([GET], [PUT], "different", 1),
        ([GET, deny("s3:*", "arn:aws:s3:::a/keys/*")], [GET], "wider", 1),
        ([GET], [GET, PUT | {"Condition": {"StringSoundsLike": {"k": "v"}}}], "undecided", 1),
    ],
)
def test_a_change_of_policy(tmp_path, old, new, change, status):
    apps = diff(tmp_path, lambda d: sample_app(d, *old), lambda d: sample_app(d, *new))
    assert (changes(apps)["maintenance"], apps.status) == (change, status)
    (tmp_path / "a.json").write_text(document(*old))
    (tmp_path / "b.json").write_text(document(*new))
    files = run_json("diff", tmp_path / "a.json", tmp_path / "b.json")
    assert (changes(files), files.status) == ({"b": change}, status)


def test_a_gain_has_its_service_level_example_line_and_capability(tmp_path):
    result = diff(tmp_path, lambda d: sample_app(d, PUT), lambda d: sample_app(d, PUT, GET))
    role = result.json["roles"][1]
    (gain,) = role["gained"]
    assert (gain["service"], gain["level"], gain["action"]) == ("s3", "read", "s3:GetObject")
    assert gain["sources"][0]["file"] == "permissions/maintenance.toml"
    assert "read-data" in [change["name"] for change in role["capabilities"]]
    for format in ("text", "markdown"):
        text = run("diff", tmp_path / "old", tmp_path / "new", "--format", format).out
        assert "s3, read: `s3:GetObject`" in text and "access grew" in text


@pytest.mark.parametrize(
    ("cloud", "key", "one", "two"),
    [
        ("gcp", "gcp_permissions", "storage.buckets.get", "storage.objects.get"),
        ("azure", "azure_actions", "Microsoft.Network/dnsZones/read", "Microsoft.Web/sites/Write"),
    ],
)
def test_the_other_clouds(tmp_path, cloud, key, one, two):
    def app(*entries):
        body = "".join(f"[[policies]]\n{key} = {json.dumps(entry)}\n" for entry in entries)
        return lambda directory: write_app(directory, cloud=cloud, maintenance=body)

    assert changes(diff(tmp_path, app([one, two]), app([two], [one])))["maintenance"] == "same"
    wider = diff(tmp_path, app([one]), app([one, two]))
    assert [gain["action"] for gain in wider.json["roles"][1]["gained"]] == [two]


def test_a_renamed_role_is_the_same_and_a_new_one_is_added(tmp_path):
    def custom(name, statement):
        return with_files({"permissions/c.toml": role_toml("custom", policy(statement), name=name)})

    renamed = diff(tmp_path, custom("reader", GET), custom("viewer", GET))
    assert (changes(renamed)["viewer"], renamed.status) == ("same", 0)
    assert renamed.json["roles"][-1]["renamed_from"] == "reader"
    replaced = diff(tmp_path, custom("reader", GET), custom("writer", PUT))
    assert [changes(replaced)[name] for name in ("writer", "reader")] == ["added", "removed"]
    assert replaced.json["roles"][-1]["lost"][0]["action"] == "s3:GetObject"
    assert replaced.status == 1


def test_a_role_that_now_starts_on_is_growth(tmp_path):
    on = role_toml("deprovision", "enabled_in_stack = true\n" + policy(GET))
    off = role_toml("deprovision", policy(GET))
    path = "permissions/deprovision.toml"
    result = diff(tmp_path, with_files({path: off}), with_files({path: on}))
    runner, toggle = messages(result)
    assert "`ordinary-day`" in runner and "`read-data` was no, and is now direct" in runner
    assert (toggle, result.status) == ("role `deprovision` now starts on", 1)


def test_actions_and_role_use(tmp_path):
    provision = 'role = "{{ .nuon.install.id }}-provision"'
    old = {"actions/a.toml": action_toml("a")}
    new = {
        "actions/a.toml": action_toml("a", provision, step='inline_contents = "env"'),
        "actions/b.toml": action_toml("b"),
    }
    assert messages(diff(tmp_path, with_files(old), with_files(new))) == [
        "action `a` changed its code",
        "new action `b`, which runs as `maintenance`",
        "role `provision` now runs `trigger action a`, in place of `maintenance`",
    ]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"policies/p.rego": "# Why\n" + RULE}, []),
        ({"policies.toml": None}, ["policy `p` was removed"]),
        ({"policies.toml": GUARDRAIL + 'components = ["db"]'}, ["policy `p` now covers only `db`"]),
        (
            {"policies/p.rego": RULE.replace("deny", "warn")},
            ["policy `p` was weakened: it has fewer rules that block"],
        ),
        (
            {"policies/p.rego": RULE.replace("errored", "never")},
            ["policy `p` has other rules, which may be weaker"],
        ),
    ],
)
def test_weakened_rules(tmp_path, edit, expected):
    files = {"policies.toml": GUARDRAIL, "policies/p.rego": RULE}
    assert messages(diff(tmp_path, with_files(files), with_files(files | edit))) == expected


def test_new_waivers_and_dropped_promises(tmp_path):
    old = '[[promises]]\nrole = "maintenance"\nnever = ["admin"]'
    new = (
        '[[waivers]]\nrule = "r"\nsubject = "s"\nreason = "why"\nowner = "o"\nexpires = 2030-01-01'
    )
    result = diff(tmp_path, *(with_files({"policykit.toml": text}) for text in (old, new)))
    assert messages(result) == [
        "the promise that `maintenance` never has `admin` was removed",
        "the waiver of `r` for `s` is new, until 2030-01-01: why",
    ]


def test_a_role_that_changes_kind(tmp_path):
    body = "enabled_in_stack = false\n" + policy(GET)
    custom = {"permissions/c.toml": role_toml("custom", body, name="c")}
    glass = {"break_glass/c.toml": role_toml("break_glass", body, name="c")}
    assert "role `c` is now of type `break_glass`, in place of `custom`" in messages(
        diff(tmp_path, with_files(custom), with_files(glass))
    )


OWN_ARN = "arn:aws:iam::*:role/{{ .nuon.install.id }}-"


@pytest.mark.parametrize(
    "statements",
    [
        [GET | {"Condition": {"ArnLike": {"aws:PrincipalArn": OWN_ARN + "after"}}}],
        [GET, deny("s3:*", Condition={"ArnLike": {"aws:PrincipalArn": OWN_ARN + "before"}})],
    ],
)
@pytest.mark.parametrize("kind", ["maintenance", "custom"])
def test_a_rename_that_a_condition_reads_is_not_the_same(tmp_path, kind, statements):
    def named(name):
        role = role_toml(kind, policy(*statements), name=name)
        return with_files({f"permissions/{kind}.toml": role})

    assert diff(tmp_path, named("before"), named("after")).status == 1


@pytest.mark.parametrize(("pattern", "status"), [("after", 1), ("*", 0), ("before", 0)])
def test_a_rename_into_another_roles_pattern(tmp_path, pattern, status):
    def named(name):
        files = {"permissions/c.toml": role_toml("custom", policy(GET), name=name)}
        return lambda d: sample_app(d, allow("iam:PassRole", OWN_ARN + pattern), files=files)

    result = diff(tmp_path, named("before"), named("after"))
    reached = "role `maintenance` has `iam:PassRole` on the new name of `after`"
    assert (result.status, messages(result)) == (status, [reached] * status)


def test_a_new_secret_is_listed(tmp_path):
    result = diff(tmp_path, with_files({"secrets.toml": None}), sample_app)
    assert (messages(result), result.status) == (["new secret `license`"], 0)


def test_a_new_nested_stack_is_undecided(tmp_path):
    stack = '[[custom_nested_stacks]]\nname = "extra"\ntemplate_url = "https://example.com/t"\n'
    assert diff(tmp_path, sample_app, with_files({"stack.toml": stack})).status == 1
    assert "undecided whether access grew" in run("diff", tmp_path / "old", tmp_path / "new").out


def test_a_new_role_says_what_the_runner_can_now_do(tmp_path):
    role = role_toml("custom", policy(allow("secretsmanager:GetSecretValue")), name="c")
    result = diff(tmp_path, sample_app, with_files({"permissions/c.toml": role}))
    assert any("`read-customer-secrets` was no, and is now direct" in m for m in messages(result))


@pytest.fixture
def git(tmp_path):
    def run_git(*words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run([program("git"), *identity, *words], cwd=tmp_path, check=True)

    return run_git


@pytest.mark.parametrize("inner", [".", "app"])
def test_a_link_that_now_leads_to_a_wider_app(tmp_path, git, monkeypatch, inner):
    sample_app(tmp_path / "v1" / inner, GET)
    sample_app(tmp_path / "v2" / inner, GET, PUT)
    link = tmp_path / "current"
    link.symlink_to("v1")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "first")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / ".git"))  # As in a hook.
    assert run("diff", link / inner, "--base", "HEAD").status == 0
    link.unlink()
    link.symlink_to("v2")
    assert changes(run_json("diff", link / inner, "--base", "HEAD"))["maintenance"] == "wider"


def test_a_git_ref_with_files_shared_between_apps(tmp_path, git):
    body = 'permissions_boundary = "../../common/boundary.json"\n'
    body += '[[policies]]\ncontents = "./linked.json"\n'
    app = write_app(tmp_path / "my app", maintenance=body)
    (tmp_path / "common").mkdir()
    (tmp_path / "common/boundary.json").write_text(document(GET))
    (tmp_path / "common/policy.json").write_text(document(GET, PUT))
    (app / "permissions/linked.json").symlink_to("../../common/policy.json")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "first")
    assert run("diff", app, "--base", "HEAD").status == 0
    (tmp_path / "common/boundary.json").write_text(document(GET, PUT))
    assert changes(run_json("diff", app, "--base", "HEAD"))["maintenance"] == "wider"
    assert run("diff", tmp_path / "common/boundary.json", "--base", "HEAD").status == 1
    fresh = run_json("diff", write_app(tmp_path / "fresh"), "--base", "HEAD")
    assert set(changes(fresh).values()) == {"added"}
    assert "git has no ref `nope`" in run("diff", app, "--base", "nope").err


@needs_corpus
@pytest.mark.parametrize("name", ["ecs-breakglass", "aks-simple", "forgejo-gcp"])
def test_a_real_app_is_the_same_as_itself(name):
    app = CORPUS / "apps" / name
    result = run_json("diff", app, app)
    assert (set(changes(result).values()), result.json["changes"]) == ({"same"}, [])


@pytest.mark.parametrize(
    ("cloud", "grant", "condition"),
    [
        (
            "azure",
            'azure_actions = ["Microsoft.ManagedIdentity/userAssignedIdentities/assign/action"]',
            'azure_condition = "@Resource[Microsoft.ManagedIdentity/userAssignedIdentities:name] '
            "StringLike '*-ops'\"",
        ),
        (
            "gcp",
            'gcp_permissions = ["iam.serviceAccounts.getAccessToken"]',
            """gcp_condition = 'resource.name.endsWith("0@example.iam.gserviceaccount.com")'""",
        ),
    ],
)
@pytest.mark.parametrize("guarded", [True, False])
def test_a_rename_past_a_condition_on_the_other_clouds(tmp_path, cloud, grant, condition, guarded):
    def named(name):
        body = f'[[policies]]\nname = "take"\n{grant}\n{condition if guarded else ""}'
        files = {"permissions/own.toml": role_toml("custom", name=name, cloud=cloud)}
        return lambda directory: write_app(directory, cloud=cloud, maintenance=body, files=files)

    result = diff(tmp_path, named("dns"), named("ops"))
    assert any("on the new name of `ops`" in message for message in messages(result)) is guarded
    assert result.status == guarded
