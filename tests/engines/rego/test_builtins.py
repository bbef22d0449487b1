"""Every built-in function against the real OPA."""

import json
import subprocess

import pytest

from policykit.engines.rego import builtins
from stress import rego
from tests.support.outside import program


@pytest.mark.parametrize("seed", range(len(rego.NAMES)), ids=rego.NAMES)
def test_function_gives_what_opa_gives(opa, seed):
    assert rego.functions(seed, opa)["calls"]


def test_catalogue_has_every_function_of_opa():
    output = subprocess.check_output([program("opa"), "capabilities", "--current"])
    theirs = {b["name"]: len(b["decl"].get("args", ())) for b in json.loads(output)["builtins"]}
    for internal in ("assign", "eq", "internal.print", "internal.test_case"):
        del theirs[internal]
    assert {name: len(found.operands) for name, found in builtins.catalog().items()} == theirs
