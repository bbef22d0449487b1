"""The same modules on a real OPA."""

import socket
import subprocess
import sys
import time

import pytest
import requests

from policykit.core.errors import PolicykitError
from policykit.core.source import Source
from policykit.engines.rego import UNDEFINED, EvaluationError
from policykit.engines.rego import opa as backend
from tests.support.outside import program
from tests.support.waiting import free_port


def module(text, name="policy.rego"):
    return Source(name, text)


def wait_until_listening(port, wanted):
    for _ in range(500):
        with socket.socket() as probe:
            if (probe.connect_ex(("127.0.0.1", port)) == 0) == wanted:
                return True
        time.sleep(0.02)
    return False


@pytest.fixture(scope="module")
def local():
    program("opa")
    with backend.connect() as server:
        yield server


@pytest.fixture(scope="module")
def url():
    port = free_port()
    command = [program("opa"), "run", "--server", "--skip-version-check", "--log-level=error"]
    with subprocess.Popen([*command, f"--addr=127.0.0.1:{port}"]) as process:
        try:
            assert wait_until_listening(port, True)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def test_programs_in_one_package_stay_apart(local):
    programs = [
        local.compile_modules([module(f'package nuon\ndeny contains "{word}" if input.bad')])
        for word in ("a", "b")
    ]
    assert [each.evaluate("data.nuon.deny", {"bad": True}) for each in programs] == [["a"], ["b"]]
    assert programs[0].evaluate("data.nuon.deny", {}) == []
    assert programs[0].evaluate("data.nuon.warn", {}) is UNDEFINED


def test_modules_find_each_other_and_the_data_in_any_order(local):
    main = 'package main\nimport data.lib\np := {"a.b": [lib.twice(data.n), input.data, "data"]}'
    sources = [module(main), module("package lib\ntwice(x) := 2 * x\nq := data.n", "lib.rego")]
    loaded = local.compile_modules(sources, {"n": 4})
    assert loaded.evaluate('data.main.p["a.b"]', {"data": 1}) == [8, 1, "data"]
    assert loaded.evaluate("data.lib.q") == 4
    assert loaded.evaluate("data.main.p") is UNDEFINED


def test_it_runs_what_the_embedded_engine_lacks(local):
    loaded = local.compile_modules([module('package t\np := regex.globs_match("a.", ".b")')])
    assert loaded.evaluate("data.t.p") is True


def test_a_missing_package_is_an_error(local):
    loaded = local.compile_modules([module('package noun\ndeny contains "x"')])
    with pytest.raises(EvaluationError, match="no loaded package"):
        loaded.evaluate("data.nuon.deny", {})


def test_errors_name_the_file_and_line(local):
    with pytest.raises(PolicykitError, match=r"policy.rego:2:\d+: var x is unsafe"):
        local.compile_modules([module("package t\np := x")])
    loaded = local.compile_modules([module("package t\np := 1\np := 2\nq := 1 / input")])
    with pytest.raises(EvaluationError, match=r"policy.rego:\d:1: .*multiple outputs"):
        loaded.evaluate("data.t.p", {})
    with pytest.raises(EvaluationError):
        loaded.evaluate("data.t.p")
    assert loaded.evaluate("data.t.q", 0) is UNDEFINED
    with pytest.raises(EvaluationError, match="divide by zero"):
        loaded.evaluate("data.t.q", 0, strict_builtin_errors=True)


@pytest.mark.parametrize(
    "rules",
    [
        "p := opa.runtime()",
        'p := opa["runtime"]()',
        'p := $"{opa.runtime()}"',
        "f(x) := x\np := y if y := f({}) with f as http.send",
        "p := json.match_schema({}, {})",
    ],
)
def test_reaching_outside_is_refused_even_without_a_local_program(url, monkeypatch, rules):
    monkeypatch.setenv("PATH", "")
    with backend.connect(url) as server, pytest.raises(PolicykitError, match="is not allowed"):
        server.compile_modules([module(f"package t\n{rules}")])


def test_nothing_is_left_on_a_shared_server(url):
    sources = [module("package a\np := data.b.f(1)"), module("package b\nf(x) := data.n", "b.rego")]
    with backend.connect(url) as server:
        assert server.compile_modules(sources, {"n": 2}).evaluate("data.a.p") == 2
    assert requests.get(f"{url}/v1/policies").json() == {"result": []}
    assert requests.get(f"{url}/v1/data").json() == {"result": {}}


def test_a_server_that_lost_the_policy_does_not_mean_no_denials(url):
    with backend.connect(url) as server:
        loaded = server.compile_modules([module('package nuon\ndeny contains "x"')])
        (policy,) = requests.get(f"{url}/v1/policies").json()["result"]
        requests.delete(f"{url}/v1/policies/{policy['id']}")
        with pytest.raises(EvaluationError):
            loaded.evaluate("data.nuon.deny", {})


def test_an_unreachable_server_is_named():
    port = free_port()
    with (
        backend.connect(f"http://127.0.0.1:{port}") as server,
        pytest.raises(PolicykitError, match=f"127.0.0.1:{port} gave no answer"),
    ):
        server.compile_modules([module("package t")])


def test_the_local_server_ends_even_if_its_parent_is_killed():
    script = (
        "import sys\nfrom policykit.engines.rego.opa_process import local_server\n"
        "with local_server(sys.argv[1]) as server:\n"
        "    print(server.port, flush=True)\n    sys.stdin.read()"
    )
    command = [sys.executable, "-c", script, program("opa")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        port = int(parent.stdout.readline())
        assert wait_until_listening(port, True)
        parent.kill()
    assert wait_until_listening(port, False)


def test_what_is_missing_comes_with_its_install_command(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert not backend.available()
    with pytest.raises(PolicykitError, match="conda install"), backend.connect():
        pass
    monkeypatch.setitem(sys.modules, "opa_client", None)
    with pytest.raises(PolicykitError, match=r'pip install "\.\[opa\]"'), backend.connect():
        pass
