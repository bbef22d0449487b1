"""Makes one of mutmut's changes to a prover or evaluator, and sees whether a test notices."""

import os
import random
import resource
import shutil
import subprocess
import sys
from collections import Counter
from difflib import unified_diff
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from mutmut.mutation.file_mutation import create_mutations

from tests.support.outside import ROOT

GROUPS = {
    "core/automata": ("machine searching syntax", "tests/core/test_patterns.py"),
    "clouds/aws/iam": (
        "actions encoding evaluator logic matching models operators shapes solver values",
        "tests/clouds/aws/iam",
    ),
    "clouds/azure": ("condition_search conditions evaluator rights", "tests/clouds/azure"),
    "clouds/gcp": ("conditions evaluator search solver", "tests/clouds/gcp"),
}
"""By folder, the modules to change and the tests to run."""
TESTS = {
    f"policykit/{folder}/{name}.py": tests
    for folder, (names, tests) in GROUPS.items()
    for name in names.split()
}
LIMITS = {resource.RLIMIT_CPU: 60, resource.RLIMIT_AS: 8 * 2**30}
"""A mutant that loops or grows without end counts as noticed."""


def trial(seed):
    """Modules are drawn by their size, so that each mutant is about as likely as any other."""
    chance, root = random.Random(seed), Path(_workspace().name)
    (name,) = chance.choices([*TESTS], [(root / each).stat().st_size for each in TESTS])
    assert _pass_unchanged(TESTS[name]), f"{TESTS[name]} fails with no mutant"
    path = root / name
    original = path.read_text()
    module, mutations, *_ = create_mutations(name, original)
    chosen = chance.choice([each for each in mutations if each.contained_by_top_level_function])
    mutant = module.deep_replace(chosen.original_node, chosen.mutated_node).code
    path.write_text(mutant)
    try:
        survived = _pass(TESTS[name], "-B")
    finally:
        path.write_text(original)
    if survived:
        lines = [*unified_diff(original.splitlines(), mutant.splitlines(), n=0, lineterm="")]
        print(f"mutant {seed} survived in {name}", *lines[2:], sep="\n", flush=True)
    return Counter(["survived" if survived else "noticed"])


@cache
def _workspace():
    scratch = TemporaryDirectory()
    for folder in ("policykit", "tests", "stress", "fixtures", "rego", "kyverno", "docs"):
        shutil.copytree(ROOT / folder, Path(scratch.name, folder))
    shutil.copy(ROOT / "pyproject.toml", scratch.name)
    return scratch


@cache
def _pass_unchanged(tests):
    return _pass(tests)


def _pass(tests, *python_flags):
    def confine():
        for kind, limit in LIMITS.items():
            resource.setrlimit(kind, (limit, limit))

    command = [sys.executable, *python_flags, "-m", "pytest", "-x", "--tb=no", "--assert=plain"]
    run = subprocess.run(
        [*command, "--ignore-glob=*/test_stack.py", tests],
        cwd=_workspace().name,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        preexec_fn=confine,
    )
    return run.returncode == 0
