"""All that a pack is computed from, and how the pack holds it."""

import datetime
from collections.abc import Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from policykit._version import __version__
from policykit.core.errors import error
from policykit.core.published import Data
from policykit.review.pack.additions import Additions
from policykit.review.pack.names import SOURCES
from policykit.review.pack.snapshot import Snapshot

VERSION = 1
ACTIVITY = "activity.json"
_LOGO = "logo.svg"
_EARLIER = "earlier/"


class Earlier(Struct, frozen=True):
    label: str
    app: Snapshot | None
    """None if the app did not exist yet."""


class Inputs(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    release: str = __version__
    """Of the policykit that wrote the pack."""
    date: datetime.date
    app: Snapshot
    additions: Additions
    roles_only: bool = False
    template_url: str | None = None
    pdf: bool = False
    logo: str | None = None
    """As SVG, in place of the one that the app names."""
    since: Earlier | None = None
    activity: str | None = None
    """What the vendor's log says, as JSON."""

    def files(self) -> dict[str, bytes]:
        earlier = self.since.app.files if self.since and self.since.app else {}
        texts = {
            **self.app.files,
            **self.additions.rules,
            **self.additions.promises,
            **{_EARLIER + name: text for name, text in earlier.items()},
            **({_LOGO: self.logo} if self.logo else {}),
            **({ACTIVITY: self.activity} if self.activity else {}),
        }
        return {SOURCES + name: text.encode() for name, text in sorted(texts.items())}

    def predicate(self) -> Data:
        """What `files` leaves out."""
        data: Data = msgspec.to_builtins(self.with_files({}))
        return data

    def with_files(self, pack: Mapping[str, bytes]) -> "Inputs":
        """The inverse of `files`."""

        def under(*folders: str, base: str = SOURCES) -> dict[str, str]:
            starts = tuple(base + folder for folder in folders)
            names = (name for name in sorted(pack) if name.startswith(starts))
            return {name.removeprefix(base): _text(name, pack[name]) for name in names}

        since = self.since
        if since and since.app:
            files = under("app/", base=SOURCES + _EARLIER)
            since = replace(since, app=replace(since.app, files=files))
        return replace(
            self,
            app=replace(self.app, files=under("app/", "scp/")),
            additions=replace(self.additions, rules=under("rules/"), promises=under("promises/")),
            logo=under(_LOGO).get(_LOGO),
            since=since,
            activity=under(ACTIVITY).get(ACTIVITY),
        )


def _text(name: str, content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise error(f"{name} is not UTF-8 text") from None
