"""What a rule prints of a job holds none of its secret values."""

import base64
import json

import pytest

from tests.support.cli import run
from tests.support.jobs import write

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def secret(value, applied):
    """As the API server has it, after `kubectl apply` and then an edit."""
    kind = {"apiVersion": "v1", "kind": "Secret"}
    copy = json.dumps(kind | {"stringData": {"a": applied}}).replace("&", r"\u0026")
    metadata = {"name": "a", "annotations": {LAST_APPLIED: copy}}
    return kind | {"metadata": metadata, "data": {"a": base64.b64encode(value.encode()).decode()}}


@pytest.mark.parametrize(
    "shown",
    [
        'sprintf("%v", [input.review])',
        "json.marshal(input.review)",
        "yaml.marshal(input.review)",
        f'input.review[_].metadata.annotations["{LAST_APPLIED}"]',
        "base64.decode(input.review[_].data.a)",
        'replace(base64.decode(input.review[_].data.a), "\\n", "\\n  ")',
    ],
)
def test_a_reply_holds_no_secret_of_either_object(tmp_path, shown):
    new = secret("hunter-new", "hunter&applied")
    old = secret("first line of hunter\nsecond line of hunter", 'hunter"older')
    request = {"uid": "1", "operation": "UPDATE", "object": new, "oldObject": old}
    review = write(tmp_path, "review.json", {"kind": "AdmissionReview", "request": request})
    rule = write(tmp_path, "echo.rego", f"package nuon\ndeny contains text if text := {shown}")
    result = run("admit", review, "--rules", rule, "--format", "admission-review")
    assert "(sensitive)" in result.out
    for text in ("hunter", new["data"]["a"], old["data"]["a"]):
        assert text not in result.out


def test_the_text_in_a_binary_secret_is_masked(tmp_path):
    data = {"a": base64.b64encode(b"\xff\xfehunter\xe2\x82two2").decode()}
    job = write(tmp_path, "job.json", {**secret("", ""), "data": data})
    rule = "package nuon\ndeny contains base64.decode(input.review.object.data.a)"
    shown = run("admit", job, "--rules", write(tmp_path, "echo.rego", rule)).out
    assert "(sensitive)" in shown and "hunter" not in shown and "two2" not in shown


def test_a_variable_in_a_list_is_a_name_and_a_secret_value(tmp_path):
    job = write(tmp_path, "job.json", {"steps": [{"command": "a", "env": ["A=hunter=2"]}]})
    rule = 'package nuon\ndeny contains sprintf("%v", [input.action.steps[0].env_vars])'
    words = ["--rules", write(tmp_path, "echo.rego", rule), "--log", tmp_path / "log.db"]
    assert '{"A": "(sensitive)"}' in run("admit", job, *words).out
    assert "hunter" not in run("log", "export", "--log", tmp_path / "log.db").out
