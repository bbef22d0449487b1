"""Tells which of the app's roles, in which install, a principal's name stands for."""

import re
from collections.abc import Iterable

from policykit.app.install import Install
from policykit.core.template import INSTALL_ID, Text, Variable, parts
from policykit.evidence.activity.model import Caller

_ID_LENGTH = 26
_LONGEST_NAME = 300


class Callers:
    def __init__(self, install: Install, names: Iterable[tuple[str, Text]], cut: int = 0) -> None:
        """`names` are by role id. With `cut`, a name holds only that much of the install id."""
        self._install, self._cut = install, cut
        # A name with an input in it may match another role's too, so it comes last.
        ordered = sorted(names, key=lambda pair: self._regex(pair[1]).count(".+"))
        self._names = [(role, re.compile(self._regex(name), re.I)) for role, name in ordered]

    def named(self, name: str, account: str = "") -> Caller:
        given = self._install.account_id
        elsewhere = account and given and account.lower() != given.lower()
        for role, regex in () if elsewhere or len(name) > _LONGEST_NAME else self._names:
            if found := regex.fullmatch(name):
                install_id = self._install.id or next(iter(found.groups()), "").lower()
                return Caller(name, role, install_id)
        return Caller(name[:_LONGEST_NAME])

    def _regex(self, name: Text) -> str:
        return "".join(map(self._piece, parts(name)))

    def _piece(self, part: str | Variable) -> str:
        value = part if isinstance(part, str) else self._install.values.get(part)
        if part != INSTALL_ID:
            return ".+" if value is None else re.escape(value)
        if value is None:
            return f"(inl[0-9a-z]{{{(self._cut or _ID_LENGTH) - 3}}})"
        return re.escape(value[: self._cut or None])
