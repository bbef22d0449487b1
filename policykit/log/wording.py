"""A record in a few words."""

from policykit.log.entries import (
    Decided,
    Emitted,
    Entry,
    Finished,
    Overridden,
    Received,
    Reloaded,
    TokenChanged,
)


def detail(entry: Entry) -> str:
    """What happened, beyond the kind, the install and the job."""
    match entry:
        case Decided():
            return "; ".join(str(finding.get("message")) for finding in entry.findings)
        case Finished(not_run=str()):
            return "not run: the artifact changed"
        case Finished():
            return f"exit status {entry.exit_status}"
        case Overridden():
            term = f" until {entry.expires.isoformat(timespec='seconds')}"
            reason = entry.reason and f": {entry.reason}"
            if entry.change == "created":
                return f"created by {entry.person}, for `{entry.rule}`{term}{reason}"
            by = f" by {entry.actor}" if entry.actor else ""
            return f"revoked{by}; made by {entry.person}, for `{entry.rule}`{reason}"
        case TokenChanged():
            return f"{entry.change} `{entry.name}` {','.join(entry.scopes)}".rstrip()
        case Reloaded():
            return f"failed: {entry.error}" if entry.error else "rules reloaded"
        case Received():
            return f"{entry.event.get('type')} from {entry.event.get('source')}"
        case Emitted():
            return f"{entry.type} {entry.subject or ''}".rstrip()
