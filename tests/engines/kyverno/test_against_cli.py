"""The embedded engine and the real CLI must agree."""

import json
from itertools import product

import pytest

from policykit.core.errors import PolicykitError
from policykit.engines.kyverno import AdmissionRequest, load_policies
from policykit.engines.kyverno.cli import apply_with_cli
from stress import kyverno
from tests.support.kyverno import cel_policy, controller, pod, policy, sources
from tests.support.outside import program


def disagreements(documents, resources):
    files, requests = sources(*documents), [AdmissionRequest(each) for each in resources]
    policies, found = load_policies(files), []
    real = apply_with_cli(files, requests, program("kyverno"))
    assert any(real)
    for request, results in zip(requests, real, strict=True):
        assert len({each.policy for each in results}) == len(results)
        ours = {each.policy: each.status for each in policies.evaluate(request)}
        theirs = {each.policy: each.status for each in results}
        found += [
            f"{name} on {request.object['metadata']['name']}: {ours.get(name)}, {theirs.get(name)}"
            for name in sorted(ours | theirs)
            if ours.get(name) != theirs.get(name)
        ]
    return found


def test_operators():
    values = [1, "1", "1Gi", "1024Mi", "1h", "a", "a*", True, ["a", "b"], [], "1-5", "1.2.3"]
    names = ["Equals", "NotEquals", "AnyIn", "AllIn", "AnyNotIn", "AllNotIn", "GreaterThan"]
    key = "{{ request.object.spec.x }}"
    documents = [
        policy(
            json.dumps({"validate": {"deny": {"conditions": {"all": [condition]}}}}),
            f"{name.lower()}-{index}",
            "ConfigMap",
        )
        for name, (index, value) in product(names, enumerate(values))
        for condition in [{"key": key, "operator": name, "value": value}]
    ]
    resources = [
        pod(json.dumps({"x": value}), f"v{index}") | {"kind": "ConfigMap"}
        for index, value in enumerate([*values, None])
    ]
    # Kyverno finds a quantity neither equal nor unequal to other text, and text neither inside
    # nor outside a range. Here both conditions hold.
    deliberate = [f"notequals-{n} on v{key}" for n in (4, 5, 6, 10, 11) for key in (1, 2, 3)]
    expected = {f"{case}: fail, pass" for case in (*deliberate, "anynotin-10 on v8")}
    assert set(disagreements(documents, resources)) == expected


PATTERNS = [
    "{containers: [{(image): 'nginx*', name: app}]}",
    "{containers: [{<(image): 'redis*'}], hostPID: true}",
    "{^(containers): [{image: '!nginx & ?*'}]}",
    "{(hostPID): true, =(priority): '1-5 | >100', hostIPC: true}",
    "{(hostPID): true, (priority): 7, hostIPC: true}",
    "{X(hostPID): 'null', priority: '*'}",
    "{=(containers): [{=(securityContext): {=(privileged): 'false'}}]}",
]
EXPRESSIONS = [
    "object.spec.containers.all(i, c, i == 0 && image(c.image).tag() == 'latest')",
    "quantity('1Gi').isGreaterThan(quantity('1G')) && object.spec.?priority.orValue(0) < 3.5",
    "object.spec.containers.orValue([]).map(c, c.image.find('[a-m]+')) == ['gi']",
]
SECURE = "runAsNonRoot: true, allowPrivilegeEscalation: false, seccompProfile: {type: Localhost}"
SPECS = [
    "{}",
    "{hostPID: true, priority: 3}",
    "{priority: 7, volumes: [{name: v, nfs: {path: /}}]}",
    "{securityContext: {sysctls: [{name: net.ipv4.tcp_keepalive_time}]}}",
    "{containers: [{name: db, image: 'redis:7', securityContext: {privileged: true}}]}",
    *(
        f"{{containers: [{{name: a, image: app, securityContext: {{{SECURE}, {more}}}}}]}}"
        for more in ("capabilities: {drop: [ALL]}", "capabilities: {drop: [ALL], add: [KILL]}")
    ),
]
STANDARDS = [
    "level: baseline",
    "level: baseline, version: v1.29",
    "level: restricted, version: latest",
    "level: baseline, exclude: [{controlName: Host Namespaces}]",
    "level: baseline, exclude: [{controlName: Privileged Containers, images: ['redis*']}]",
    "level: restricted, exclude: [{controlName: Capabilities, images: [app], values: [KILL],"
    " restrictedField: 'spec.containers[*].securityContext.capabilities.add'}]",
]


def test_patterns_pod_security_and_cel():
    rules = [f"validate: {{pattern: {{spec: {each}}}}}" for each in PATTERNS]
    rules += [f"validate: {{podSecurity: {{{each}}}}}" for each in STANDARDS]
    documents = [policy(rule, f"p{index}") for index, rule in enumerate(rules)]
    documents += [cel_policy(each, f"c{index}") for index, each in enumerate(EXPRESSIONS)]
    pods = [pod(spec, f"s{index}") for index, spec in enumerate(SPECS)]
    assert disagreements(documents, [*pods, controller("CronJob", pods[1]), pods[0]]) == []


def test_the_cli_never_passes_what_it_did_not_judge():
    deleting = "{conditions: [{key: '{{ request.operation }}', operator: Equals, value: DELETE}]}"
    remote = "{conditions: [{key: '{{ a || `0` }}', operator: Equals, value: 1}]}"
    documents = [
        # The CLI drops this policy, finding that `match` and `exclude` conflict.
        policy("exclude: {any: [resources: {namespaces: [x]}]}\nvalidate: {deny: {}}", "dropped"),
        policy(f"context: [{{name: a, apiCall: {{}}}}]\nvalidate: {{deny: {remote}}}", "remote"),
        policy("validate: {assert: {object: {spec: {hostPID: true}}}}", "unsupported"),
        policy(f"validate: {{deny: {deleting}}}", "classic"),
        cel_policy("request.operation != 'DELETE'", "cel"),
    ]
    unknown_kind = pod() | {"apiVersion": "policykit.dev/v1", "kind": "RunnerJob"}
    requests = [AdmissionRequest(pod()), AdmissionRequest(unknown_kind)]
    requests.append(AdmissionRequest(None, pod(), "DELETE"))
    created, other, deleted = apply_with_cli(sources(*documents), requests, program("kyverno"))
    assert [each.status for each in created] == ["error", "error", "fail", "pass", "pass"]
    assert other == []
    assert [each.status for each in deleted[-2:]] == ["fail", "fail"]


def test_a_missing_program_is_named():
    with pytest.raises(PolicykitError, match="`no-kyverno` is not on the PATH"):
        apply_with_cli([], [], "no-kyverno")


def test_skipped_anchors_hide_only_what_they_hide_in_kyverno():
    unmet, unmet_globally = "{(a): other}", "{<(a): other}"
    inner = [unmet, unmet_globally, f"{{=(m): {unmet_globally}}}", f"{{m: {unmet_globally}}}"]
    anchored = [f"=(m): {each}" for each in inner] + ["(a): other"]
    anchored += [f"=(l): [{each}]" for each in (unmet, unmet_globally)]
    siblings = ["", "=(z): bad", "=(z): v", "z: bad", "=(a): v, z: bad", "(z): v, a: bad"]
    rules = [
        f"validate: {{pattern: {{spec: {{{a}, {b}}}}}}}" for a, b in product(anchored, siblings)
    ]
    documents = [policy(rule, f"p{index}", "ConfigMap") for index, rule in enumerate(rules)]
    resource = pod("{a: v, z: v, l: [a: v], m: {a: v, m: {a: v}}}") | {"kind": "ConfigMap"}
    assert disagreements(documents, [resource]) == []


def test_cel_on_missing_values_and_its_libraries():
    expressions = [
        "object.spec.missing == 1",
        "!has(oldObject.spec) && oldObject.?metadata.?labels['a'].orValue('') == ''",
        "!has(request.subResource) && has(object.spec) && object.?spec.containers.hasValue()",
        "['a', 'b', 'a'].lastIndexOf('a') == 2 && [1].indexOf(2) == -1 && 'ab'.indexOf('b') == 1",
        "url('https://A.b:0/').getHostname() == 'A.b' && url('https://[::1]:0').getPort() == '0'",
        "isURL('https://a b/') || isURL('https://a:x/') || isURL('http://a/%zz') || isURL('a.b')",
        "ip('8.8.8.8').isGlobalUnicast() && ip.isCanonical('::1') && !isCIDR('10.0.0.0/08')",
        "namespaceObject.metadata.name == 'ns'",
        "{'a': 'b'}.transformMapEntry(k, v, {v: k}) == {'b': 'a'}",
    ]
    documents = [
        policy(json.dumps({"validate": {"cel": {"expressions": [{"expression": each}]}}}), f"p{n}")
        for n, each in enumerate(expressions)
    ]
    variables = [{"name": "v", "expression": "yaml.parse('a: 1')"}]
    known = "has(variables.v) && variables.v.a == 1 && md5('').startsWith('d41d')"
    documents += [cel_policy(known, "c0", variables=variables), cel_policy(expressions[0], "c1")]
    documents += [cel_policy(f"int(dyn({f}(object.spec))) == 1", f) for f in ("has", "size")]
    assert disagreements(documents, [pod(namespace="ns")]) == []


def test_jmespath_on_a_missing_key():
    forms = ["X.keys(@)", "X.keys(@)[?a]", "keys(X)", "keys(X)[]", "keys(X)[?a]", "keys(X).*"]
    forms += ["keys(X)[0]", "X | keys(@)", "X.not_null(@, 'a')", "X.keys(@) || 'a'"]
    forms += ["`0` && X", "`false` && X", "X && 'a'"]
    keys = [f"{{{{ {form} }}}}".replace("X", "request.object.spec.x") for form in forms]
    conditions = [{"key": key, "operator": "AnyIn", "value": ["a"]} for key in keys]
    conditions.append({"key": "0", "operator": "LessThan", "value": "1h"})
    for key, value in [
        ("null", "{{ [request.object.spec.y] }}"),
        (2, "null"),
        ([["a", "b"]], ["[a b]"]),
    ]:
        conditions.append({"key": key, "operator": "AnyNotIn", "value": value})
    documents = [
        policy(json.dumps({"validate": {"deny": {"conditions": {"all": [each]}}}}), f"p{index}")
        for index, each in enumerate(conditions)
    ]
    assert disagreements(documents, [pod(), pod("x: {a: 1}", "held")]) == []


def test_every_filter_of_a_pod_rule_reaches_cron_jobs():
    filters = "[resources: {kinds: [Pod], namespaces: [a]}, resources: {kinds: [Deployment]}]"
    documents = [policy(f"match: {{any: {filters}}}\nvalidate: {{deny: {{}}}}")]
    assert disagreements(documents, [controller(kind, pod()) for kind in ("CronJob", "Job")]) == []


def test_generated_policies():
    counts = kyverno.trial(0, policies=60, objects=8)
    assert min(counts["agree: pass"], counts["agree: fail"]) > 50
