import random
from collections import Counter

import pytest

import policykit
from policykit.core import signing
from policykit.core.published import finding_data
from policykit.fleet import releases
from policykit.fleet.apps import app_of
from policykit.fleet.checking import check_fleet
from policykit.fleet.checking.outlines import Outlines
from policykit.fleet.checking.reading import rules_read_values
from policykit.fleet.checking.sight import Sight
from tests.support import packages
from tests.support.apps import write_app
from tests.support.fleet import added, app, assign, install, opened, secret_access

SHAPED = [f"inl{word:0>23}" for word in ("a1", "b2", "c3", "prod4")]
NUMBERED = ["shop-001", "shop-002", "shop-071", "shop-072", "mall-001"]
ACCOUNTS = ["210987654321", "310987654321", "410987654321", "555500001111"]
REGIONS = ["us-east-1", "eu-west-3", "ap-south-1"]
ANY = "*:*:secret:*"
OWN = "*:*:secret:{{ .nuon.install.id }}/*"
PROMISE = """[[promises]]
role = "maintenance"
always = ["secretsmanager:GetSecretValue"]
resources = ["arn:aws:secretsmanager:*:555500001111:secret:{{ .nuon.inputs.inputs.prefix }}"]
"""
BY_NAME = 'deny contains "a bad name" if contains(input.role.name, "prod")'
BY_WITNESS = """deny contains "a bad account" if {
  some capability in input.role.capabilities
  contains(capability.witness[_].resource, "5555")
}"""
READERS = {
    "aws": 'managed_policy_name = "SecretsManagerReadWrite"',
    "azure": 'azure_built_in_roles = ["Key Vault Secrets User"]',
    "gcp": 'gcp_predefined_role = "roles/secretmanager.secretAccessor"',
}
BELOW = {"NumericLessThan": {"aws:PrincipalAccount": "400000000000"}}
DECIDERS = {
    "account": ([secret_access("*:555500001111:secret:*")], {}),
    "denied account": ([secret_access(ANY), secret_access("*:55*:secret:*", "Deny")], {}),
    "small account": ([secret_access(OWN, Condition=BELOW)], {}),
    "region": ([secret_access("eu-*:*:secret:*")], {}),
    "denied id": ([secret_access(OWN), secret_access("*:*:secret:*prod*", "Deny")], {}),
    "odd id": ([secret_access("*:*:secret:shop-07*")], {}),
    "id by length": ([secret_access("*:*:secret:s??????1/*")], {}),
    "input": ([secret_access("*:*:secret:{{ .nuon.inputs.inputs.prefix }}*")], {}),
    "expression": ([secret_access("*:*:secret:*{{ .nuon.install.id | trunc 4 }}-*")], {}),
    "promise": ([secret_access("*:*:secret:inl")], {"promises.toml": PROMISE}),
    "rule on name": ([], {"role/own.rego": packages.rule(BY_NAME)}),
    "rule on witness": ([secret_access(OWN)], {"role/own.rego": packages.rule(BY_WITNESS)}),
}


def answers(findings):
    return sorted((f.rule, f.severity, f.verdict, f.subject, str(f.location)) for f in findings)


def compared(tmp_path, installs, files=None):
    """The fleet's result, once each shared one is found to be that of `check` on it alone."""
    with opened(tmp_path / "fleet.db", installs) as fleet:
        assign(fleet, [one.id for one in installs], release := added(fleet, files or {}))
        rules = policykit.Rules(loaded=[releases.load(fleet, release).rules])
        result = check_fleet(fleet)
    sizes = Counter(one.outcome for one in result.installs)
    for one in (one for one in result.installs if sizes[one.outcome] > 1):
        alone = policykit.check(app_of(one.install), rules=rules)
        assert answers(one.outcome.findings) == answers(alone.findings), one.install
        assert (one.outcome.summary, one.outcome.passed) == (alone.summary, alone.passed)
    return result


@pytest.mark.parametrize("decider", DECIDERS)
def test_shared_results_are_those_of_each_install_alone(tmp_path, decider):
    statements, files = DECIDERS[decider]
    shop, chance = app(tmp_path / "shop", *statements), random.Random(decider)
    installs = [
        install(
            id,
            shop,
            account=chance.choice(ACCOUNTS),
            region=chance.choice(REGIONS),
            inputs={"prefix": chance.choice(["inl", "other"]), "colour": str(chance.random())},
        )
        for id in SHAPED + NUMBERED
    ]
    result = compared(tmp_path, installs, files)
    assert len({str(answers(one.findings)) for one in result.outcomes}) > 1


PREFIX = "{{ .nuon.inputs.inputs.prefix }}"
NAMED = ["acme-test", "globex-production", "initech-qa", "umbrella-staging"]
NEVER = """[[promises]]
role = "maintenance"
never = ["s3:GetObject"]
resources = ["arn:aws:s3:::%s"]
"""


def objects(where, **more):
    return {"Effect": "Allow", "Action": "s3:GetObject", "Resource": where, **more}


# The statements, a package's files, and the input of each install. The last is the odd one out.
TELLERS = {
    "an id in a literal": (
        [secret_access("*:*:secret:our-umbrella-staging-keys/*")],
        {},
        "a b c d",
    ),
    "an input that starts the id": ([secret_access(f"*:*:secret:{PREFIX}*")], {}, "zu zv zw umbr"),
    "an id in an input": (
        [secret_access(f"*:*:secret:{PREFIX}/*")],
        {},
        "zu-x zv-xx zw-xxx umbrella-staging",
    ),
    "a wildcard in an input": ([secret_access(f"*:*:secret:{PREFIX}/*")], {}, "zu zv zw *"),
    "a promise on an input": (
        [objects(f"arn:aws:s3:::{PREFIX}/*")],
        {"promises.toml": NEVER % "*audit*/key"},
        "zu zvv zwww myaudits",
    ),
    "the order of two pieces": (
        [objects(f"arn:aws:s3:::{PREFIX}/key")],
        {"promises.toml": NEVER % "*qq*zz*"},
        "zz1qq zz22qq zz333qq qq4zz",
    ),
    "a count of characters": (
        [objects(f"arn:aws:s3:::{PREFIX}/key")],
        {"promises.toml": NEVER % "????/key"},
        "zu zvvvvvv zww zxxx",
    ),
    "an input that is a whole ARN": (
        [objects(PREFIX)],
        {"promises.toml": NEVER % "*"},
        "arn:aws:sqs:::zu arn:aws:sqs:::zvv arn:aws:sqs:::zwww arn:aws:s3:::zx",
    ),
    "an input that is a service": (
        [objects("*") | {"Action": f"{PREFIX}:*"}],
        {},
        "sqs athena sns iam",
    ),
}


@pytest.mark.parametrize("teller", TELLERS)
def test_names_share_a_proof_unless_a_pattern_tells_them_apart(tmp_path, teller):
    statements, files, values = TELLERS[teller]
    shop = app(tmp_path / "shop", *statements)
    pairs = zip(NAMED, values.split(), strict=True)
    result = compared(tmp_path, [install(id, shop, inputs={"prefix": v}) for id, v in pairs], files)
    *_, usual, odd = (one.outcome for one in result.installs)
    assert usual is not odd


def test_a_managed_policy_tells_ids_apart(tmp_path):
    policy = '[[policies]]\nmanaged_policy_name = "AmazonSageMakerFullAccess"'
    sight = Sight.of(policykit.load(write_app(tmp_path, maintenance=policy)), [])
    assert [Outlines(sight).sees(id) for id in ("AmazonSageMaker-qa", "zork-qa")] == [True, False]


def test_a_case_is_halved_if_no_one_install_can_have_the_longest_of_each_value(tmp_path):
    shop = app(tmp_path / "shop", objects(f"arn:aws:s3:::{PREFIX}/*"))
    rests = {"zork": "quuxquuxquux", "zonk": "quuxquuxqu", "zorkzo": "qux", "zonkzo": "quux"}
    installs = [install(id, shop, inputs={"prefix": f"{id}-{rest}"}) for id, rest in rests.items()]
    assert len(compared(tmp_path, installs).outcomes) == 2


def test_names_and_inputs_that_no_pattern_spells_are_one_case_that_shows_none_of_them(tmp_path):
    shop = app(tmp_path / "shop", secret_access(OWN), objects(f"arn:aws:s3:::{PREFIX}/*"))
    installs = [install(id, shop, inputs={"prefix": f"{id}-maps"}) for id in NAMED]
    [outcome] = compared(tmp_path, installs, {"promises.toml": NEVER % "*"}).outcomes
    shown = str([finding_data(finding) for finding in outcome.findings])
    assert "<install-id>/db" in shown
    assert "<input:prefix>" in shown
    assert not any(id in shown for id in NAMED)


@pytest.mark.parametrize("cloud", ["aws", "azure", "gcp"])
def test_installs_that_nothing_tells_apart_share_a_proof(tmp_path, cloud):
    shop = write_app(tmp_path / "shop", cloud=cloud, maintenance=f"[[policies]]\n{READERS[cloud]}")
    account = {
        "aws": "98765432109{}",
        "azure": "98765432-aaaa-bbbb-cccc-dddddddddd9{}",
        "gcp": "outlet-98{}",
    }[cloud]
    ids = [*SHAPED[:3], "outlet-901", "outlet-902", "outlet-903"]
    installs = [install(id, shop, account=account.format(n)) for n, id in enumerate(ids)]
    result = compared(tmp_path, installs)
    assert len(result.outcomes) == 2
    shown = [
        (f.message, r.resource) for o in result.outcomes for f in o.findings for r in f.witness
    ]
    assert shown
    assert not any(id in str(shown) for id in ids)


def test_a_condition_on_gcp_tells_numbered_ids_apart(tmp_path):
    policy = """[[policies]]
gcp_predefined_role = "roles/secretmanager.secretAccessor"
gcp_condition = "resource.name.endsWith('72-db/versions/latest')"
"""
    secrets = {"secrets.toml": '[[secret]]\nname = "db"\ndescription = "A password"\n'}
    shop = write_app(tmp_path / "shop", cloud="gcp", maintenance=policy, files=secrets)
    result = compared(tmp_path, [install(id, shop) for id in NUMBERED])
    outcomes = {one.install.id: one.outcome for one in result.installs}
    assert outcomes["shop-001"] is outcomes["shop-071"] is not outcomes["shop-072"]


def test_what_cannot_be_checked_is_never_clean_and_hides_nothing(tmp_path):
    good, broken, changed = (app(tmp_path / name) for name in ("good", "broken", "changed"))
    apps = [good, good, broken, broken, changed, changed]
    installs = [install(f"i-90{n}", one) for n, one in enumerate(apps)]
    installs.append(install("i-906", changed, inputs={"colour": "red"}))
    (broken / "permissions/provision.toml").write_text("[")
    with opened(tmp_path / "fleet.db", installs) as fleet:
        (changed / "inputs.toml").unlink()
        assign(fleet, ["i-901"], added(fleet))
        releases.distrust(fleet, signing.key_id(packages.TRUSTED[0]))
        result = check_fleet(fleet)
    assert [one.outcome.summary.errors for one in result.installs] == [0, 1, 1, 1, 0, 0, 1]
    assert result.statuses == {"passed": 3, "failed": 0, "undecided": 4}
    assert not result.passed


def kyverno(validate):
    return f"""apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {{name: own}}
spec:
  rules:
    - name: own
      match: {{any: [{{resources: {{kinds: [InstallRole]}}}}]}}
      validate: {validate}
"""


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ('input.role.capabilities.admin.answer == "direct"  # not input.role.name', False),
        ('role := input.role\n  role.capabilities["admin"].reach == role.kind', False),
        ("some name, held in input.role.capabilities\n  held.answer == name", False),
        ("input.review.object.metadata.name", False),
        ('object.get(input, ["review", "name"], 1)', False),
        ("input.role.name", True),
        ("role := input.role\n  role.name", True),
        ("other := input.role\n  other.id", True),
        ('input["role"].name', True),
        ('object.get(input, ["role", "name"], 1)', True),
        ("walk(input, [_, value])", True),
        ("input.role[key]", True),
        ('held := input.role.capabilities.admin\n  sprintf("%v", [held])', True),
        ("input.role.capabilities.admin.witness", True),
        (kyverno("{pattern: {spec: {capabilities: {admin: {answer: 'no'}}}}}"), False),
        (kyverno("{pattern: {spec: {=(name): 'inla*'}}}"), True),
        (kyverno("{message: '{{ request.object.spec.name }}', deny: {}}"), True),
        (kyverno("{cel: {expressions: [{expression: \"object.spec.name != 'a'\"}]}}"), True),
    ],
)
def test_which_rules_may_read_an_installs_values(tmp_path, text, reads):
    rego = {"role/own.rego": packages.rule(f'deny contains "no" if {{\n  {text}\n}}')}
    files = {"role/own.yaml": text} if "kyverno.io" in text else rego
    assert rules_read_values(policykit.load(app(tmp_path)), [packages.loaded(files)]) is reads
