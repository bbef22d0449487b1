"""Records as CloudEvents 1.0, in their JSON form."""

from policykit.core.published import Data
from policykit.log.chain import Record
from policykit.log.entries import Emitted, Received

_OURS = "policykit"


def cloud_event(record: Record, log: str) -> Data:
    """`log` is `Log.head().log`. The attribute `policykitseq` is the cursor to resume from.

    An event that came in goes out as it came, but for the attributes named `policykit…`. Those
    are always ours, so a sender cannot pass an event off as a decision.
    """
    entry = record.entry
    if isinstance(entry, Received):
        event = {name: value for name, value in entry.event.items() if not name.startswith(_OURS)}
    else:
        event = _own_event(record, log)
    ours = {
        "seq": str(record.seq),  # An integer attribute has only 32 bits.
        "kind": entry.kind,
        "install": entry.install,
        "tenant": entry.tenant,
    }
    return event | _attributes({f"{_OURS}{name}": value for name, value in ours.items()})


def _own_event(record: Record, log: str) -> Data:
    entry, data = record.entry, record.data
    name, subject = entry.kind, entry.job and entry.job.id
    if isinstance(entry, Emitted):
        name, subject = entry.type, entry.subject
    return {
        "specversion": "1.0",
        # Unlike `seq`, the hash is not used again after a restore from a backup.
        "id": record.hash,
        "source": f"urn:policykit:log:{log}",
        "type": f"dev.policykit.{name}",
        "time": data["time"],
        **_attributes({"subject": subject}),
        "datacontenttype": "application/json",
        "data": entry.data if isinstance(entry, Emitted) else data,
    }


def _attributes(values: Data) -> Data:
    """An attribute can be neither empty nor hold a control character."""
    return {name: value for name, value in values.items() if value and value.isprintable()}
