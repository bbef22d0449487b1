import pytest

from tests.support.apps import action_toml, role_toml
from tests.support.outside import CORPUS, FIXTURES, needs_corpus
from tests.support.packs import make_pack
from tests.support.reports import Page, Written, words
from tests.support.sample import SECRET, allow, deny, document, policy, sample_app

READ_SECRETS = policy(allow("secretsmanager:GetSecretValue"))
SYNCED = SECRET + '[[secret.kubernetes_sync_targets]]\nnamespaces = ["a"]\nname = "b"\nkey = "c"\n'
PROVED = {
    "secrets": ["read-customer-secrets", "read-synced-secrets", "read-other-secrets"],
    "data": ["read-data"],
    "escalation": ["escalate"],
    "outside": ["leave-install"],
    "destruction": ["destroy-data"],
}


@pytest.fixture(scope="module", params=["ticketing", "ledger", "ledger-azure", "ledger-gcp"])
def fixture(request):
    return Written(FIXTURES / "apps" / request.param)


def test_every_question_and_section_is_there(fixture):
    numbers = [question["number"] for question in fixture.data["questions"]]
    assert numbers == ["1a", "1b", *map(str, range(2, 15))]
    assert [s["number"] for s in fixture.sections.values()] == [*map(str, range(1, 12)), "A"]
    assert all(section["body"] for section in fixture.sections.values())


def test_the_first_page_says_no_only_where_each_proof_does(fixture):
    for phase, proved in fixture.data["apps"][0]["runner"].items():
        for topic, names in PROVED.items():
            answers = {proved["capabilities"][name]["answer"] for name in names}
            said = fixture.questions[topic]["phases"][phase]
            assert said.startswith("No") == (answers == {"no"})
            assert said.startswith("Yes") == bool(answers & {"direct", "indirect"})
        assert fixture.questions["commands"]["phases"][phase].startswith("Yes")


def test_every_answer_and_link_leads_somewhere(fixture):
    ids = fixture.page.values("id")
    assert len(ids) == len(set(ids))
    for link in fixture.page.values("href"):
        assert link[1:] in ids if link[0] == "#" else link in fixture.files | fixture.stack.files
    for section in ("summary", "matrix"):
        assert all(verdict["link"] for verdict in fixture.blocks("verdict", section))


def test_each_role_names_its_switch_in_the_stack(fixture):
    stack = "".join(text for name, text in fixture.stack.files.items() if ".md" not in name)
    for *_, used in fixture.rows("Roles"):
        assert used.split("Its switch is ")[1] in stack


def test_the_digest_and_the_dates_of_the_data_are_named(fixture):
    [app] = fixture.data["apps"]
    assert all(each in fixture.page.text for each in (app["digest"], *app["catalogues"].values()))


def test_a_yes_leads_to_its_request_and_source_line():
    report = Written(FIXTURES / "apps/ticketing")
    assert "role maintenance reads a customer secret" in report.questions["secrets"]["detail"]
    target = report.blocks("verdict", "summary")[1]["link"]
    [table] = report.blocks("table", "evidence")
    [row] = (r for g in table["groups"] for r in g["rows"] if f"#{r['id']}" == target)
    assert "secretsmanager:GetSecretValue on arn:aws:secretsmanager" in words(row)
    assert 'permissions/maintenance.toml:16 "Action": "secretsmanager:*"' in words(row)


def test_a_no_that_needs_provision_off_says_what_then_stops(tmp_path):
    files = {
        "permissions/provision.toml": role_toml("provision", READ_SECRETS),
        "actions/a.toml": action_toml("rotate", 'role = "{{ .nuon.install.id }}-provision"'),
    }
    report = Written(sample_app(tmp_path, files=files))
    assert report.questions["secrets"]["answer"] == "No (once provision is off)"
    assert report.questions["secrets"]["phases"]["install"] == "Yes"
    assert report.questions["data"]["answer"] == "No"
    assert "1 action (rotate)" in words(report.sections["roles"]).split("stops working")[1]


def test_another_role_that_stays_on_counts_for_the_day(tmp_path):
    body = f"enabled_in_stack = true\n{READ_SECRETS}"
    files = {
        "permissions/keys.toml": role_toml("custom", body, name="keys"),
        "actions/a.toml": action_toml("rotate", 'role = "{{ .nuon.install.id }}-keys"'),
    }
    question = Written(sample_app(tmp_path, files=files)).questions["secrets"]
    assert (question["answer"], "role keys reads" in question["detail"]) == ("Yes", True)


def test_a_synced_secret_keeps_the_answer_from_being_no(tmp_path):
    report = Written(sample_app(tmp_path, files={"secrets.toml": SYNCED}))
    assert report.questions["secrets"]["answer"] == "Undecided"
    assert "Undecided for the copies in the cluster" in report.questions["secrets"]["detail"]
    assert "copies in the cluster" in words(report.sections["limits"]).split("Undecided results")[1]


def test_an_undecided_answer_is_not_a_no(tmp_path):
    role = role_toml("maintenance", '[[policies]]\nmanaged_policy_name = "Unheard"')
    report = Written(sample_app(tmp_path, files={"permissions/maintenance.toml": role}))
    assert {report.questions[topic]["answer"] for topic in PROVED} == {"Undecided"}
    assert [row[::2] for row in report.rows("Ways to more access")] == [
        ["maintenance", "Undecided"]
    ]


def test_break_glass_counts_what_it_allows_together_with_maintenance(tmp_path):
    tag = policy(allow("secretsmanager:TagResource")).replace("[[policies]]", "[[role.policies]]")
    files = {"break_glass.toml": f'[[role]]\nname = "sos"\ndescription = "d"\n{tag}'}
    own = {"StringEquals": {"aws:ResourceTag/install.nuon.co/id": "{{ .nuon.install.id }}"}}
    read = allow("secretsmanager:GetSecretValue", Condition=own)
    alone, together = (
        Written(sample_app(tmp_path / name, *grants, files=files)).questions["break_glass"]
        for name, grants in (("alone", []), ("together", [read]))
    )
    assert "secrets" not in alone["detail"]
    assert "With the other roles, the vendor can read your other secrets" in together["detail"]


def test_the_first_page_names_what_a_no_leans_on(tmp_path):
    stack = '[[custom_nested_stacks]]\nname = "more"\ntemplate_url = "https://example.com/1.yaml"\n'
    image = 'name = "i"\ntype = "container_image"\n[public]\nimage_url = "a/b"\ntag = "latest"'
    app = sample_app(tmp_path / "app", files={"stack.toml": stack, "components/i.toml": image})
    (tmp_path / "scp.json").write_text(document(deny("*")))
    pack = make_pack(
        app, tmp_path / "pack", "--scp", tmp_path / "scp.json", "--region", "eu-west-1"
    )
    above, _, below = Page((pack / "report.html").read_text()).text.partition("1a.")
    assert all(each in above for each in ("service control policies", "eu-west-1", "stacks (more)"))
    assert "Code can change after review in the image of i." in below


@needs_corpus
def test_the_answers_for_the_largest_real_app():
    report = Written(CORPUS / "apps/byoc-nuon")
    for topic, expected in {
        "secrets": "maintenance-base.json:173",
        "escalation": "maintenance-base.json:75",
        "roles": "8 component deploys, 9 actions",
        "commands": "kubectl",
        "destruction": "rds:DeleteDBSnapshot",
        "code": "16 of 19 components",
        "outbound": "datadog",
    }.items():
        assert expected in report.questions[topic]["detail"]
    assert "15 actions. Cluster admin is named at sandbox.tfvars:9" in report.page.text
    assert report.blocks("figure", "operations")[0]["svg"].count("<rect") == 28
    assert len(report.files["report.html"]) < 2_000_000
