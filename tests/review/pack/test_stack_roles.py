from functools import cache

import pytest

import policykit
from policykit.checks.compiling import compile_checked
from policykit.checks.proofs import prove
from policykit.clouds.interface import StackOptions
from policykit.review.pack.stack_roles import stack_differences
from tests.support.apps import write_app
from tests.support.outside import FIXTURES
from tests.support.sample import allow, policy

INPUT = '[[input]]\nname = "team"\ndescription = "d"\n'
TEAM = "{{ .nuon.inputs.inputs.team }}"


@cache
def compiled(directory):
    app = policykit.load(directory)
    return prove(app), compile_checked(app, StackOptions(), ())[0]


def differences(directory, old="", new=""):
    proofs, stack = compiled(directory)
    assert any(old in text for text in stack.files.values())
    files = {name: text.replace(old, new, 1).encode() for name, text in stack.files.items()}
    return " ".join(message for _, message in stack_differences(proofs, files))


@pytest.mark.parametrize(
    ("app", "old", "new", "says"),
    [
        ("ticketing", 'Default: "false"', 'Default: "true"', "starts role"),
        ("ticketing", "secretsmanager:*", "'*'", "`maintenance` more"),
        (
            "ticketing",
            'Name:\n        Fn::Sub: "${InstallId}-prov',
            'Name:\n        Fn::Sub: "x',
            "does not describe",
        ),
        ("ticketing", "AWS:\n", "AWS: '*'\n            Was:\n", "form that policykit does not"),
        ("ledger-azure", "Insights/metrics/read", "Insights/*", "`maintenance` more"),
        ("ledger-azure", "'Microsoft.Insights/metrics/read'", "", "`maintenance` less"),
        ("ledger-azure", "condition: '(", "condition: ''\n//", "`provision` more"),
        (
            "ledger-azure",
            "enableDeprovision bool = false",
            "enableDeprovision bool = true",
            "starts",
        ),
        ("ledger-gcp", "roles/run.admin", "roles/owner", "`provision` more"),
        ("ledger-gcp", "    expression =", "    #", "more than the report says"),
        ("ledger-gcp", "roles/logging.logWriter", "roles/owner", "form that policykit does not"),
    ],
)
def test_a_stack_with_other_roles(app, old, new, says):
    assert says in differences(FIXTURES / "apps" / app, old, new)


@pytest.mark.parametrize(
    ("cloud", "body"),
    [
        ("aws", policy(allow("s3:GetObject", f"arn:aws:s3:::{TEAM}/${{aws:userid}}/*"))),
        ("aws", policy(allow("s3:*", Condition={"Bool": {f"aws:ResourceTag/{TEAM}": True}}))),
        (
            "gcp",
            '[[policies]]\nname = "p"\ngcp_permissions = ["storage.objects.get"]\n'
            f"""gcp_condition = 'resource.name.startsWith("projects/_/buckets/é${{x}}{TEAM}")'""",
        ),
        (
            "azure",
            '[[policies]]\nname = "p"\nazure_built_in_roles = ["Storage Blob Data Reader"]\n'
            'azure_scope = "subscription"\nazure_condition = """\n@Resource[Microsoft.Storage/'
            f'storageAccounts/blobServices/containers:name]\n\tStringEquals \'$é{TEAM}\'"""',
        ),
    ],
)
def test_variables_and_escapes_read_back(tmp_path, cloud, body):
    app = write_app(tmp_path, cloud=cloud, maintenance=body, files={"inputs.toml": INPUT})
    assert differences(app) == ""
