"""The resources that a search is about, and what a condition comes to on one kind of them."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from policykit.clouds.gcp import globs
from policykit.clouds.gcp.catalog import service
from policykit.clouds.gcp.conditions import GrantsOnly, KindTest, NameTest
from policykit.clouds.gcp.evaluator import names_roles
from policykit.clouds.gcp.names import Shape, shape
from policykit.clouds.gcp.resources import (
    Kind,
    could_pass,
    has_attribute,
    is_foreign,
    kinds,
    named_kinds,
)
from policykit.clouds.logic import Doubt, Formula, Literal, all_of, any_of, negate, rewrite
from policykit.core.source import Label
from policykit.core.template import INSTALL_ID, Text, Variable, bind, is_free, join, parts

_UNDOCUMENTED = (
    "Google does not document what a condition sees of this `{}` resource, so the condition "
    "probably grants nothing there, but may."
)


class Target(Struct, frozen=True):
    resource: Text = "*"
    """A pattern. It also stands for what lies in its resources, and for what they lie in."""
    outside: bool = False
    context: Formula = True


class View(Struct, frozen=True):
    """Requests for one permission on one kind of resource. Variables without values stay open."""

    permission: str
    kind: Kind
    values: Mapping[Variable, str]
    outside: bool = False
    """Whether only resources that are not this install's count."""

    @property
    def shape(self) -> Shape | None:
        return shape(self.kind.name, self.values) if self.kind.name else None

    def within(self, target: Target) -> Formula:
        context = rewrite(target.context, self._context)
        if (form := self.shape) is None:
            return False if is_foreign(self.kind, str(target.resource)) else context
        outside = negate(form.owned(self.values)) if self.outside else True
        return all_of((self._named(form, target.resource), outside, context))

    def granted(self, condition: Formula, source: Label) -> Formula:
        """True of the requests that a binding under this condition allows."""
        return rewrite(condition, lambda literal: self._literal(literal, source))

    def fits(self, resource: Text) -> bool:
        return self.shape is None or self._named(self.shape, resource) is not False

    def _named(self, form: Shape, resource: Text) -> Formula:
        glob = globs.pattern(bind(resource, self.values))
        if form.segments[1] != "_":
            # People name a project by its id or its number, whichever the service itself uses.
            glob = re.sub(r"^projects/(?!_/)[^/*?]+(?=/|$)", f"projects/{form.segments[1]}", glob)
        parent = "/".join(glob.split("/")[: len(form.segments)])
        readings = (form.matching(each) for each in (glob, f"{glob.rstrip('/')}/*", parent))
        return next((reading for reading in readings if reading is not False), False)

    def _literal(self, literal: Literal, source: Label) -> Formula:
        test = literal.atom
        reason = _UNDOCUMENTED.format(self.kind.service)
        if isinstance(test, KindTest):
            known = has_attribute(self.kind, test)
            unsure = Literal(Doubt(literal, reason, source))
            return unsure if known is None else known is literal.positive
        if not isinstance(test, NameTest):
            return self._context(literal)
        test = replace(test, text=bind(test.text, self.values))
        if (form := self.shape) is None:
            hopeless = not could_pass(self.kind, test) or (self.outside and self._is_own(test))
            return (
                False if literal.positive and hopeless else Literal(Doubt(literal, reason, source))
            )
        reason = "What the condition makes of the resource's name could not be settled."
        doubt = Literal(Doubt(test, reason, source))
        passing = form.passing(test, doubt)
        if any(map(is_free, parts(test.text))):
            # Such a variable was widened to `*`, so the real test passes only some of these.
            passing = all_of((passing, doubt))
        return passing if literal.positive else negate(passing)

    def _is_own(self, test: NameTest) -> bool:
        """Whether any name that passes, in whatever form, is of one of the install's resources."""
        install = join(self.values.get(INSTALL_ID, INSTALL_ID))
        return str(install) in str(test.text).rstrip("/").rpartition("/")[2]

    def _context(self, literal: Literal) -> Formula:
        silent = isinstance(literal.atom, GrantsOnly) and not names_roles(self.permission)
        return literal.positive if silent else literal


def views(permission: str, target: Target, values: Mapping[Variable, str]) -> list[View]:
    """The kinds of resource that the target could mean. A name of no known form is its own kind."""

    def fitting(among: Iterable[Kind]) -> list[View]:
        found = (View(permission, kind, values, target.outside) for kind in among)
        return [view for view in found if view.fits(target.resource)]

    own = service(permission)
    known = fitting(kinds(permission))
    return known if known or fitting(named_kinds(own)) else fitting([Kind(own)])


def any_granted(view: View, conditions: Mapping[Formula, Label]) -> Formula:
    return any_of(view.granted(condition, source) for condition, source in conditions.items())
