"""The parsers that we wrote. On any text, each gives a result or a `PolicykitError`."""

import io
import json
import tomllib
from contextlib import suppress
from itertools import chain
from random import Random

from policykit.clouds.aws.iam.model import Identity
from policykit.clouds.aws.iam.parser import parse_policy
from policykit.clouds.aws.iam.query import Query
from policykit.clouds.aws.iam.solver import find
from policykit.clouds.azure.condition_search import satisfy
from policykit.clouds.azure.condition_syntax import parse_condition
from policykit.clouds.gcp import conditions
from policykit.core.document import Array, Located, Object, plain
from policykit.core.errors import PolicykitError
from policykit.core.json_reader import read_json
from policykit.core.source import Source
from policykit.core.toml_reader import read_toml
from policykit.core.yaml_reader import read_yaml
from policykit.engines.kyverno import AdmissionRequest, load_policies
from policykit.engines.rego import Limits, compile_modules
from policykit.jobs.adapters import adapter_for, unwrapped
from policykit.jobs.model import Missing
from policykit.jobs.reader import read_job_stream
from stress.gcp import random_condition
from tests.support.azure_conditions import ConditionWriter
from tests.support.iam_cases import Cases
from tests.support.jobs import change, plan
from tests.support.kyverno import pod
from tests.support.kyverno_policies import PolicyWriter
from tests.support.outside import FIXTURES, ROOT


def json_file(source):
    assert plain(check_spans(read_json(source))) == json.loads(source.text)


def toml_file(source):
    """The standard library reads TOML 1.0, and keeps dates."""
    ours = plain(check_spans(read_toml(source)))
    with suppress(tomllib.TOMLDecodeError, TypeError):
        theirs = json.dumps(tomllib.loads(source.text), sort_keys=True)
        assert json.dumps(ours, sort_keys=True).replace("\\r\\n", "\\n") == theirs


def yaml_file(source):
    for document in read_yaml(source, cloudformation=len(source.text) % 2 == 0):
        json.dumps(document.value, allow_nan=False)
        assert document.span_of().end <= len(source.text)


def rego(source):
    compile_modules([source]).evaluate("data", {"a": [1], "b": {}}, limits=Limits(steps=2_000))


def iam_policy(source):
    find(Query(allowed_by=Identity((parse_policy(read_json(source)),)), budget=2_000))


def azure_condition(source):
    satisfy(parse_condition(source.text, source.span()), {})


def gcp_condition(source):
    conditions.parse(Located(source.text, source.span()))


def job(source):
    found = read_job_stream(io.BytesIO(source.text.encode()), source.name)
    if not isinstance(found.payload, Missing):
        adapter_for(unwrapped(found))


def kyverno_policy(source):
    load_policies([source]).evaluate(AdmissionRequest(pod("{a: a, b: {a: 1}, c: [a: a]}")))


def check_spans(node):
    assert 0 <= node.span.start <= node.span.end <= len(node.span.source.text)
    children = node.items if isinstance(node, Array) else ()
    for child in chain(*node.entries) if isinstance(node, Object) else children:
        check_spans(child)
    return node


def _files(pattern):
    return [path.read_text() for path in sorted(FIXTURES.glob(pattern))]


def _jobs(seed):
    payloads = [plan(change("aws_s3_bucket.a", {"bucket": "a"})), pod(), {"script": "ls"}]
    payloads += [{"Resources": {"A": {"Type": "AWS::S3::Bucket"}}}, {"image": "nginx"}]
    payload = payloads[seed % len(payloads)]
    tool = {"terraform" if seed % 2 else "helm": {"namespace": "a"}, "apply_plan_display": payload}
    envelope = {"id": "a", "type": "deploy", "composite_plan": {"deploy_plan": tool}}
    return json.dumps([payload, {"id": "a", "role": "b", "payload": payload}, envelope][seed % 3])


def _rego_modules():
    cases = (ROOT / "tests/engines/rego/language_cases.txt").read_text("utf-8").split("\n\n")[1:]
    return [f"package t\n{case}\n" for case in cases]


def _generated(write):
    return lambda: [write(seed) for seed in range(30)]


READERS = {
    json_file: lambda: _files("apps/ledger/**/*.json"),
    toml_file: lambda: _files("apps/ledger*/**/*.toml"),
    yaml_file: lambda: [*_files("plans/*.yaml"), "a: &a {b: !Ref c}\nd: {<<: *a, e: [0x1, ~]}"],
    rego: _rego_modules,
    iam_policy: _generated(lambda seed: json.dumps(Cases(seed, symbolic=False).document())),
    azure_condition: _generated(lambda seed: ConditionWriter(seed).condition()[0]),
    gcp_condition: _generated(
        lambda s: random_condition(Random(s), "storage.buckets.setIamPolicy")[0]
    ),
    job: _generated(_jobs),
    kyverno_policy: _generated(lambda seed: json.dumps(PolicyWriter(seed).policy("p"))),
}
"""Each with what makes the texts to start from."""
ODD_VALUES = (
    None,
    True,
    0,
    -1,
    1.5,
    10**30,
    "",
    "*",
    "a",
    "{{",
    "${",
    [],
    [[]],
    [None],
    {},
    {"": 1},
)


def read(reader, text):
    """Whether the text was accepted."""
    try:
        reader(Source("input", text))
    except PolicykitError:
        return False
    return True


def with_odd_value(value, chance):
    """A copy of a JSON value in which one part has, most likely, the wrong type."""
    if not (value and isinstance(value, dict | list)) or chance.random() < 0.15:
        return chance.choice(ODD_VALUES)
    changed = value.copy()
    key = chance.choice([*value] if isinstance(value, dict) else range(len(value)))
    changed[key] = with_odd_value(value[key], chance)
    return changed
