from contextlib import ExitStack
from datetime import date

import pytest

import policykit
from policykit.admission.gate import Gate
from policykit.admission.kept import kept_job
from policykit.jobs.masking import named_secrets
from policykit.jobs.model import Job


def kept(inputs, **step):
    action = {"name": "a", "inputs": inputs, "steps": [{"command": "ls", **step}]}
    with ExitStack() as cleanup:
        gate = Gate(None, policykit.Rules(), cleanup)
        return kept_job(gate.decide([Job(payload=action)], date.min).jobs[0])["action"]


@pytest.mark.parametrize(
    "value",
    [
        {"user": "u", "password": "hunter2"},
        [{"name": "password", "value": "hunter2"}],
        '{"user": "u", "password": "hunter2"}',
        '[{"name": "DB_PASSWORD", "value": "hunter2"}]',
        "user: u\npassword: hunter2",
        'password  = "hunter2"',
        "--password hunter2",
        "Bearer hunter2",
        "postgres://u:12/hunter2@db/x",
        "Server=db;User Id=sa;Password=hunter2;",
        "postgres://u:hunter2/x@db/x",
        "postgres://u:x@hunter2@db/x",
        "https://example.com/a?sig=1&access_token=hunter2",
    ],
    ids=str,
)
def test_a_credential_inside_an_input_is_not_kept(value):
    assert "hunter2" not in str(kept({"config": value}))


@pytest.mark.parametrize(
    "value", ["eu-west-1", "cert-manager", "https://example.com:8443/a", {"size": 3}]
)
def test_a_plain_input_is_kept(value):
    assert kept({"config": value})["inputs"] == {"config": value}


@pytest.mark.parametrize("port", ["8443", "$PORT", "${PORT}"])
def test_a_port_is_not_taken_for_a_password(port):
    command = f"curl -X DELETE http://$HOST:{port}/users/ann@example.com"
    assert kept({}, command=command)["steps"][0]["command"] == command


def test_an_input_is_secret_if_the_variable_that_has_its_value_is():
    assert "hunter2" not in str(kept({"word": "hunter2"}, env_vars={"DB_PASSWORD": "hunter2"}))


def test_a_secret_is_masked_in_a_steps_name_and_repository():
    repo = {"repo": "https://example.com/a.git?x=hunter2", "branch": "hunter2", "directory": "db"}
    [step] = kept({"token": "hunter2"}, name="use hunter2", repo=repo)["steps"]
    assert "hunter2" not in str(step)
    assert step["repo"]["directory"] == "db"


def test_variables_are_known_as_secret_by_their_name():
    secret = [
        "DB_PASSWORD_PROD",
        "DB_PASS",
        "MYSQL_PWD",
        "SECRET_KEY_BASE",
        "SIGNING_KEY",
        "GH_PAT",
    ]
    plain = [
        "PWD",
        "OLDPWD",
        "PATH",
        "TOKEN_FILE",
        "SECRET_NAME",
        "KMS_KEY_ID",
        "BYPASS",
        "MAX_TOKENS",
    ]
    plain += ["CACHE_KEY", "CACHE_KEY_PREFIX", "TOKEN_ISSUER", "SSH_KEY_USER"]
    assert set(named_secrets({name: name for name in secret + plain})) == set(secret)
