"""Proves what the cloud roles of a BYOC app can and cannot do.

The names here are the public API. Every module below this one is private.
"""

from importlib import import_module

from policykit._version import __version__ as __version__

TYPE_CHECKING = False  # Importing `typing` would take a fifth of the time of `--help`.
if TYPE_CHECKING:
    from policykit.admission.gate import Decision as Decision
    from policykit.admission.runner.remote import Remote as Remote
    from policykit.admission.webhook import Webhook as Webhook
    from policykit.api.admitting import admit as admit
    from policykit.api.admitting import ask_hook as ask_hook
    from policykit.api.approving import approve as approve
    from policykit.api.approving import load_approval as load_approval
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
    from policykit.api.drifting import detect_drift as detect_drift
    from policykit.api.explaining import explain as explain
    from policykit.api.explaining import rule_pages as rule_pages
    from policykit.api.fleet_drift import fleet_drift as fleet_drift
    from policykit.api.fleets import fleet_add_package as fleet_add_package
    from policykit.api.fleets import fleet_check as fleet_check
    from policykit.api.fleets import fleet_import as fleet_import
    from policykit.api.fleets import fleet_list as fleet_list
    from policykit.api.fleets import fleet_packages as fleet_packages
    from policykit.api.fleets import fleet_remove as fleet_remove
    from policykit.api.fleets import fleet_trust as fleet_trust
    from policykit.api.fleets import write_fleet_report as write_fleet_report
    from policykit.api.hardening import harden as harden
    from policykit.api.hooking import webhook_manifests as webhook_manifests
    from policykit.api.keys import KeyPair as KeyPair
    from policykit.api.keys import keygen as keygen
    from policykit.api.loading import load as load
    from policykit.api.log_exports import export_log as export_log
    from policykit.api.logs import checkpoint_log as checkpoint_log
    from policykit.api.logs import read_log as read_log
    from policykit.api.logs import verify_log as verify_log
    from policykit.api.overrides import create_override as create_override
    from policykit.api.overrides import list_overrides as list_overrides
    from policykit.api.overrides import revoke_override as revoke_override
    from policykit.api.packaging import build_package as build_package
    from policykit.api.packaging import init_package as init_package
    from policykit.api.packaging import locked_packages as locked_packages
    from policykit.api.packaging import pull_packages as pull_packages
    from policykit.api.packaging import push_package as push_package
    from policykit.api.packaging import verify_package as verify_package
    from policykit.api.reporting import LogPeriod as LogPeriod
    from policykit.api.reporting import Report as Report
    from policykit.api.reporting import report as report
    from policykit.api.rollouts import halt_rollout as halt_rollout
    from policykit.api.rollouts import list_rollouts as list_rollouts
    from policykit.api.rollouts import preview_rollout as preview_rollout
    from policykit.api.rollouts import resume_rollout as resume_rollout
    from policykit.api.rollouts import roll_back as roll_back
    from policykit.api.rollouts import rollout_status as rollout_status
    from policykit.api.rollouts import rollout_worker as rollout_worker
    from policykit.api.rollouts import run_rollout as run_rollout
    from policykit.api.rollouts import start_rollout as start_rollout
    from policykit.api.starting import init as init
    from policykit.api.tokens import create_token as create_token
    from policykit.api.tokens import list_tokens as list_tokens
    from policykit.api.tokens import revoke_token as revoke_token
    from policykit.api.verifying import verify as verify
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
    from policykit.drift.model import Expected as Expected
    from policykit.engines.rego import UNDEFINED as UNDEFINED
    from policykit.fleet.model import Principal as Principal
    from policykit.fleet.model import Selection as Selection
    from policykit.fleet.rollout.model import RolloutRequest as RolloutRequest
    from policykit.jobs.model import Job as Job
    from policykit.jobs.model import JobType as JobType
    from policykit.log.queries import Filter as Filter
    from policykit.review.approval.model import Approval as Approval
    from policykit.review.diff.model import Diff as Diff

# A name is imported when it is first used, so that a command loads only what it needs.
_HOMES = {
    "Answer": "core.requests",
    "App": "app.model",
    "Approval": "review.approval.model",
    "Catalog": "clouds.refreshing",
    "CheckResult": "checks.result",
    "Compiled": "api.compiling",
    "Decision": "admission.gate",
    "Diff": "review.diff.model",
    "Engine": "checks.rules.selection",
    "Expected": "drift.model",
    "Filter": "log.queries",
    "Finding": "core.findings",
    "Install": "app.install",
    "Job": "jobs.model",
    "JobType": "jobs.model",
    "KeyPair": "api.keys",
    "LogPeriod": "api.reporting",
    "PolicykitError": "core.errors",
    "Principal": "fleet.model",
    "Remote": "admission.runner.remote",
    "Reply": "core.requests",
    "Report": "api.reporting",
    "Request": "core.requests",
    "RolloutRequest": "fleet.rollout.model",
    "RuleTest": "checks.rules.suites",
    "Rules": "checks.rules.selection",
    "Selection": "fleet.model",
    "Severity": "core.findings",
    "UNDEFINED": "engines.rego",
    "Verdict": "core.findings",
    "Webhook": "admission.webhook",
    "admit": "api.admitting",
    "approve": "api.approving",
    "ask_hook": "api.admitting",
    "build_package": "api.packaging",
    "can": "api.asking",
    "catalogs": "api.cataloguing",
    "check": "api.checking",
    "checkpoint_log": "api.logs",
    "compile": "api.compiling",
    "create_override": "api.overrides",
    "create_token": "api.tokens",
    "detect_drift": "api.drifting",
    "diff": "api.comparing",
    "diff_from_git": "api.comparing",
    "evaluate": "api.authoring",
    "explain": "api.explaining",
    "export_log": "api.log_exports",
    "fleet_add_package": "api.fleets",
    "fleet_check": "api.fleets",
    "fleet_drift": "api.fleet_drift",
    "fleet_import": "api.fleets",
    "fleet_list": "api.fleets",
    "fleet_packages": "api.fleets",
    "fleet_remove": "api.fleets",
    "fleet_trust": "api.fleets",
    "halt_rollout": "api.rollouts",
    "harden": "api.hardening",
    "init": "api.starting",
    "init_package": "api.packaging",
    "keygen": "api.keys",
    "list_overrides": "api.overrides",
    "list_rollouts": "api.rollouts",
    "list_tokens": "api.tokens",
    "load": "api.loading",
    "load_approval": "api.approving",
    "locked_packages": "api.packaging",
    "preview_rollout": "api.rollouts",
    "pull_packages": "api.packaging",
    "push_package": "api.packaging",
    "read_log": "api.logs",
    "report": "api.reporting",
    "resume_rollout": "api.rollouts",
    "revoke_override": "api.overrides",
    "revoke_token": "api.tokens",
    "roll_back": "api.rollouts",
    "rollout_status": "api.rollouts",
    "rollout_worker": "api.rollouts",
    "rule_pages": "api.explaining",
    "run_rollout": "api.rollouts",
    "run_tests": "api.authoring",
    "start_rollout": "api.rollouts",
    "update_catalog": "api.cataloguing",
    "verify": "api.verifying",
    "verify_log": "api.logs",
    "verify_package": "api.packaging",
    "webhook_manifests": "api.hooking",
    "write_baseline": "api.checking",
    "write_fleet_report": "api.fleets",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'policykit' has no attribute {name!r}")
        return getattr(import_module(f"policykit.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
