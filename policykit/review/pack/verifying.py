"""Checks a pack: its signature, its digests, and then all that it says, computed anew."""

import os
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from policykit._version import __version__
from policykit.checks.rules.selection import Rules
from policykit.checks.waivers import lenient
from policykit.core import signing
from policykit.core.errors import PolicykitError, error
from policykit.core.extras import remedy
from policykit.core.findings import Finding, Severity, Verdict
from policykit.core.wording import counted, listed
from policykit.engines import kyverno, rego
from policykit.review.pack import directory
from policykit.review.pack.answers import Claims
from policykit.review.pack.build import Built, build
from policykit.review.pack.inputs import Inputs
from policykit.review.pack.names import SOURCES, STATEMENT
from policykit.review.pack.stack_roles import stack_differences

_REPORT, _PDF = "report.json", "report.pdf"
_AUTO = "read the rule; if you trust it with the real program, add `--engine auto`"
_ANEW = "read the documents that `policykit verify --out DIR` writes instead"


class Verification(Struct, frozen=True, kw_only=True):
    findings: tuple[Finding, ...]
    """Each one's subject is a file of the pack."""
    signer: str | None = None
    """The id of the given key that signed the pack. None if the signer was not checked."""
    digests: Mapping[str, str] = field(default_factory=dict)
    recomputed: Built | None = None
    """None if the pack was refused before that."""

    @property
    def passed(self) -> bool:
        return all(finding.severity is not Severity.ERROR for finding in self.findings)

    @property
    def taken_on_trust(self) -> tuple[str, ...]:
        """What the answers rest on, and no computation can confirm."""
        return tuple(_on_trust(self.recomputed.inputs)) if self.recomputed else ()


def verify_pack(pack: Path, keys: Sequence[signing.PublicKey], engine: Rules) -> Verification:
    if not any(os.path.lexists(pack / name) for name in (STATEMENT, _REPORT, SOURCES)):
        raise error(f"{pack} is not a review pack", help="name a directory that `report` wrote")
    if not os.path.lexists(pack / STATEMENT):
        help = "this report may have been written without its inputs: ask for a whole pack"
        return Verification(findings=(_finding("altered-pack", STATEMENT, "is missing", help),))
    try:
        text = directory.statement_text(pack)
        statement, signer = directory.read_statement(text), signing.signer(text, STATEMENT, keys)
    except PolicykitError as cause:
        return Verification(findings=(_failed("altered-pack", STATEMENT, "is unreadable", cause),))
    found = directory.contents(pack, statement.subjects)
    findings = list(_alterations(found.faults))
    if keys and signer is None:
        findings.insert(0, _finding("altered-pack", STATEMENT, "is not signed with this key"))
    checked = Verification(findings=tuple(findings), signer=signer, digests=statement.subjects)
    if findings:
        return checked
    stated = directory.stated_inputs(statement)
    try:
        inputs = stated.with_files(found.files)
        built = build(replace(inputs, pdf=inputs.pdf and _can_typeset()), inputs.app.load(), engine)
    except (rego.Unsupported, kyverno.Unsupported) as cause:
        failure = _failed("unconfirmed-pack", SOURCES, "has a rule that cannot run here", cause)
        return replace(checked, findings=(replace(failure, verdict=Verdict.UNDECIDED, help=_AUTO),))
    except PolicykitError as cause:
        failure = _failed("unsound-pack", SOURCES, "does not give a report", cause)
        return replace(checked, findings=(failure,))
    findings = list(_differences(inputs, found.files, built))
    return replace(checked, findings=tuple(findings), recomputed=built)


def excusing(found: Verification) -> Verification:
    """What could not be confirmed becomes a warning."""
    findings = lenient(found.findings, ["unconfirmed-pack"])
    return replace(found, findings=tuple(findings))


def _alterations(faults: Mapping[str, str]) -> Iterator[Finding]:
    converted = [name for name, fault in faults.items() if fault == directory.LINE_ENDS]
    for name in (name for name in faults if name not in converted):
        yield _finding("altered-pack", name, faults[name])
    if converted:
        others = f", as did {counted(len(converted) - 1, 'other file')}" if converted[1:] else ""
        help = "mark the pack `-text` in `.gitattributes` and check it out anew, or ask for a zip"
        yield _finding("altered-pack", converted[0], directory.LINE_ENDS + others, help)


def _differences(inputs: Inputs, files: Mapping[str, bytes], built: Built) -> Iterator[Finding]:
    """What the pack says of itself may turn "violated" into "undecided", and never into a pass."""
    for name, message in stack_differences(built.result.proofs, files) if built.stack else ():
        yield _finding("unsound-pack", name, message)
    unlike = [n for n in sorted({*files, *built.files}) if files.get(n) != built.files.get(n)]
    if inputs.pdf and not _can_typeset() and _PDF in unlike:
        unlike.remove(_PDF)
        help = f"{remedy('pdf')}, or read the HTML"
        yield _unchecked([_PDF], "the `pdf` extra is not installed", help)
    if not unlike:
        return
    stated, own = Claims.read(files.get(_REPORT, b"")), Claims.read(built.files[_REPORT])
    excuse = _excuse(inputs, stated, own)
    wrong = stated.answers_unlike(own) or (None if excuse else stated.findings_unlike(own))
    if wrong:
        unlike = [name for name in unlike if name != _REPORT]
        yield _finding("unsound-pack", _REPORT, wrong)
    excused = [n for n in unlike if excuse and not n.startswith(SOURCES)]
    for name in (name for name in unlike if name not in excused):
        if name not in files:
            yield _finding("unsound-pack", name, "is left out")
        elif name not in built.files:
            yield _finding("unsound-pack", name, "is no part of the report")
        else:
            yield _finding("unsound-pack", name, "is not what the pack's inputs give")
    if excuse and excused:
        yield _unchecked(excused, *excuse)


def _excuse(inputs: Inputs, stated: Claims, own: Claims) -> tuple[str, str] | None:
    """Why an honest pack could differ, and what to do."""
    if inputs.release != __version__:
        why = f"the pack is from policykit {inputs.release}, and this is {__version__}"
        return why, f"verify with that release, or {_ANEW}"
    if stated.catalogues and stated.catalogues != own.catalogues:
        return "the pack rests on catalogues of other dates", _ANEW
    if rules := own.unrun_beyond(stated):
        why = f"the embedded engine cannot run {listed(rules)}"
        return why, _AUTO
    return None


def _on_trust(inputs: Inputs) -> Iterator[str]:
    if values := inputs.app.install.values:
        given = ", ".join(f"{variable} `{value}`" for variable, value in values.items())
        yield f"the answers hold only for {given}"
    if inputs.app.scps:
        yield f"the answers assume the service control policies in `{SOURCES}scp/`: are they yours?"
    if unread := [file for file in inputs.app.unread if file.severity is Severity.ERROR]:
        yield f"the pack lacks {counted(len(unread), 'config file')}, said to be unreadable"
    if inputs.additions.rules or inputs.additions.promises:
        yield f"the rules and promises in `{SOURCES}` are the vendor's copies: are they yours?"
    for package in inputs.additions.loaded:
        yield (
            f"the rules of package `{package}` are the vendor's copy, and its signature was not "
            f"checked: run your own with `policykit check PACK --package {package.name}`"
        )
    if inputs.template_url:
        yield f"the install guide links to {inputs.template_url}: check that it serves this stack"
    if inputs.since and inputs.since.app:
        yield f"the changes are since {inputs.since.app.digest}: check that you approved that one"
    elif inputs.since:
        yield "the changes are told as if there were no earlier version"
    if inputs.activity:
        yield "the activity was not recomputed: it is what the vendor's log says"


def _can_typeset() -> bool:
    return find_spec("typst") is not None


def _finding(rule: str, name: str, predicate: str, help: str | None = None) -> Finding:
    help = help or "do not rely on this pack; ask the vendor for a new one"
    return Finding(rule, Severity.ERROR, name, f"`{name}` {predicate}", help=help, waivable=False)


def _failed(rule: str, name: str, predicate: str, cause: PolicykitError) -> Finding:
    return replace(_finding(rule, name, predicate), notes=tuple(map(str, cause.problems[:3])))


def _unchecked(names: Sequence[str], why: str, help: str) -> Finding:
    message = f"{counted(len(names), 'file')} could not be confirmed, since {why}: "
    message += listed(names, most=len(names))
    finding = Finding("unconfirmed-pack", Severity.ERROR, names[0], message, help=help)
    return replace(finding, verdict=Verdict.UNDECIDED)
