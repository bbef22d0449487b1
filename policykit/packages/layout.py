"""Refuses a package with a rule or promise that would never be run, and so would never fail."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import PurePosixPath

from policykit.app.install import Install
from policykit.checks.packages import EVENT, RulePackage
from policykit.checks.rules.engines import RegoEngine
from policykit.checks.rules.files import is_kyverno
from policykit.checks.rules.package_layer import PackageLayer
from policykit.checks.rules.queries import shipped_queries
from policykit.checks.rules.rego import NO_CODE
from policykit.checks.rules.selection import Rules
from policykit.checks.settings import parse_settings
from policykit.core.errors import PolicykitError, Problem, error
from policykit.core.source import Source
from policykit.core.toml_reader import read_toml
from policykit.engines.rego import Module
from policykit.engines.rego.metadata import describe
from policykit.engines.rego.parser import parse
from policykit.jobs.model import Facet
from policykit.packages.events import DRIFT, EventRules, event_queries
from policykit.packages.model import Package, files_of

_REGO_FOLDERS = (*(facet for facet in Facet if facet is not Facet.JOB), EVENT)
_KYVERNO_FOLDERS = (Facet.MANIFEST, Facet.JOB, Facet.ROLE)
_RESULT = re.compile(rf"(deny|warn|violation)(_\w+)?|note|{DRIFT}")
_PROMISES = re.compile(r"^[\ufeff \t]*\[\[\s*promises\b", re.MULTILINE)
_DATA = re.compile(r"(?<![\w.])data((?:\.\w+)+)")
_ELSEWHERE = "move it to `rules/`, whose files run as those of `--rules` do"


def require_sound(package: Package, engine: Rules) -> None:
    """Of `engine`, only the choice of engine counts."""
    rules = package.rules
    if misnamed := list(_misnamed(package)):
        raise PolicykitError(*misnamed)
    if not (rules.files or package.infrastructure):
        raise error(f"`{package.name}` holds no rule, promise or infrastructure")
    problems = [problem for path in rules.files for problem in _in_file(rules, path)]
    for program in (*map(rules.rego, _REGO_FOLDERS), rules.plain()[0]):
        problems += _missing_data(program)
    if problems:
        raise PolicykitError(*dict.fromkeys(problems))
    with ExitStack() as cleanup:
        layer = PackageLayer(rules, None, RegoEngine(engine, cleanup), engine.engine)
        EventRules(Rules(loaded=[rules], engine=engine.engine), cleanup)
        for fault in layer.faults():
            raise error(fault.message, fault.location, fault.help)


def _misnamed(package: Package) -> Iterator[Problem]:
    """Promises and rules in files that, by their names, are not read as such."""
    deployed = {path for piece in package.infrastructure for path in files_of(piece, package.files)}
    for path in sorted(package.files.keys() - package.rules.files.keys() - deployed):
        text, suffix = package.files[path].decode(errors="replace"), PurePosixPath(path).suffix
        place = Source(path, text).span()
        if suffix.lower() == ".toml" and _PROMISES.search(text):
            yield Problem("these promises will never be proved", place, "name it `promises.toml`")
        elif suffix.lower() in (".json", ".yaml", ".yml") and is_kyverno(text):
            yield Problem("this policy will never be run", place, "end its name with `.yaml`")
        elif suffix != ".rego" == suffix.lower():
            yield Problem("these rules will never be run", place, "end its name with `.rego`")


def _in_file(rules: RulePackage, path: str) -> Iterator[Problem]:
    source, folder = rules.source(path), path.partition("/")[0] if "/" in path else ""
    if path.endswith(".toml"):
        yield from _in_promises(source, path)
    elif folder not in ("", EVENT, *Facet):
        return
    elif not path.endswith(".rego"):
        if folder not in _KYVERNO_FOLDERS:
            yield Problem("a Kyverno policy is not run from here", source.span(), _ELSEWHERE)
    else:
        yield from _in_module(describe(parse(source)), folder)


def _in_module(module: Module, folder: str) -> Iterator[Problem]:
    asked = (event_queries if folder == EVENT else shipped_queries)([module])
    heads = {query.path.rpartition(".")[2] for query in asked if folder in _REGO_FOLDERS}
    has_id = module.metadata and "id" in module.metadata.custom
    if folder not in _REGO_FOLDERS:
        help = _ELSEWHERE
    elif has_id:
        help = f"name it `deny`, `warn` or `note`, or in `{EVENT}/` also `{DRIFT}`"
    else:
        help = "give the file a `custom.id` in a `# METADATA` block above `package`"
    unasked = [r for r in module.rules if _RESULT.fullmatch(r.name) and r.name not in heads]
    if unasked:
        yield Problem(f"`{unasked[0].name}` will never be queried", unasked[0].span, help)
    elif has_id and not heads:
        yield Problem("this file defines no rule that will be queried", module.span, help)


def _missing_data(program: Sequence[Source]) -> Iterator[Problem]:
    """In a test it may be there. In a check it would be undefined, and the rule silent."""
    homes = [f".{'.'.join(parse(source).package)}." for source in program]
    homes.append(".nuon.lib.check.")
    for source in program:
        code = NO_CODE.sub(lambda found: " " * len(found[0]), source.text)
        for found in _DATA.finditer(code):
            path = f"{found[1]}."
            if not any(path.startswith(home) or home.startswith(path) for home in homes):
                help = "a rule sees the Rego of its own folder and the package's root, and no data"
                message = f"`{found[0]}` will be undefined when this rule runs"
                yield Problem(message, source.span(*found.span()), help)


def _in_promises(source: Source, path: str) -> Iterator[Problem]:
    if not re.fullmatch(r"promises(\.(aws|azure|gcp))?\.toml", path):
        yield Problem(f"{path} is for no cloud", source.span(), "use `aws`, `azure` or `gcp`")
    parse_settings(source, Install())
    for key, _ in read_toml(source).entries:
        if key.value not in ("version", "promises"):
            yield Problem(f"a package cannot set `{key.value}`", key.span, "it only adds promises")
