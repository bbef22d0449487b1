"""Proves what the cloud roles of a BYOC app can and cannot do.

The names here are the public API. Every module below this one is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from policykit._version import __version__ as __version__

if TYPE_CHECKING:
    from policykit.admission.gate import Decision as Decision
    from policykit.api.admitting import admit as admit
    from policykit.api.asking import can as can
    from policykit.api.authoring import evaluate as evaluate
    from policykit.api.authoring import run_tests as run_tests
    from policykit.api.cataloguing import catalogs as catalogs
    from policykit.api.cataloguing import update_catalog as update_catalog
    from policykit.api.checking import check as check
    from policykit.api.checking import write_baseline as write_baseline
    from policykit.api.comparing import diff as diff
    from policykit.api.comparing import diff_from_git as diff_from_git
    from policykit.api.compiling import Compiled as Compiled
    from policykit.api.compiling import compile as compile
    from policykit.api.explaining import explain as explain
    from policykit.api.explaining import rule_pages as rule_pages
    from policykit.api.keys import KeyPair as KeyPair
    from policykit.api.keys import keygen as keygen
    from policykit.api.loading import load as load
    from policykit.api.reporting import Report as Report
    from policykit.api.reporting import report as report
    from policykit.api.starting import init as init
    from policykit.app.install import Install as Install
    from policykit.app.model import App as App
    from policykit.checks.result import CheckResult as CheckResult
    from policykit.checks.rules.selection import Engine as Engine
    from policykit.checks.rules.selection import Rules as Rules
    from policykit.checks.rules.suites import RuleTest as RuleTest
    from policykit.clouds.refreshing import Catalog as Catalog
    from policykit.core.errors import PolicykitError as PolicykitError
    from policykit.core.findings import Finding as Finding
    from policykit.core.findings import Severity as Severity
    from policykit.core.findings import Verdict as Verdict
    from policykit.core.requests import Answer as Answer
    from policykit.core.requests import Reply as Reply
    from policykit.core.requests import Request as Request
    from policykit.engines.rego import UNDEFINED as UNDEFINED
    from policykit.jobs.model import Job as Job
    from policykit.jobs.model import JobType as JobType
    from policykit.review.diff.model import Diff as Diff

# A name is imported when it is first used, so that a command loads only what it needs.
_HOMES = {
    "Answer": "core.requests",
    "App": "app.model",
    "Catalog": "clouds.refreshing",
    "CheckResult": "checks.result",
    "Compiled": "api.compiling",
    "Decision": "admission.gate",
    "Diff": "review.diff.model",
    "Engine": "checks.rules.selection",
    "Finding": "core.findings",
    "Install": "app.install",
    "Job": "jobs.model",
    "JobType": "jobs.model",
    "KeyPair": "api.keys",
    "PolicykitError": "core.errors",
    "Reply": "core.requests",
    "Report": "api.reporting",
    "Request": "core.requests",
    "RuleTest": "checks.rules.suites",
    "Rules": "checks.rules.selection",
    "Severity": "core.findings",
    "UNDEFINED": "engines.rego",
    "Verdict": "core.findings",
    "admit": "api.admitting",
    "can": "api.asking",
    "catalogs": "api.cataloguing",
    "check": "api.checking",
    "compile": "api.compiling",
    "diff": "api.comparing",
    "diff_from_git": "api.comparing",
    "evaluate": "api.authoring",
    "explain": "api.explaining",
    "init": "api.starting",
    "keygen": "api.keys",
    "load": "api.loading",
    "report": "api.reporting",
    "rule_pages": "api.explaining",
    "run_tests": "api.authoring",
    "update_catalog": "api.cataloguing",
    "write_baseline": "api.checking",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'policykit' has no attribute {name!r}")
        return getattr(import_module(f"policykit.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
