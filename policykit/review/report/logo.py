"""The vendor's logo, as an SVG that runs nothing and loads nothing."""

import re
from xml.etree import ElementTree

from policykit.app.model import App
from policykit.checks.vendor import Vendor
from policykit.core.errors import error

_MOST_KILOBYTES = 256
_SVG = "{http://www.w3.org/2000/svg}"
_ACTIVE = ("script", "foreignObject", "animate", "set")
_OWN_CONTENT = re.compile(r"#|data:image/(png|jpeg);")


def logo(app: App, vendor: Vendor) -> str | None:
    if vendor.logo is None:
        return None
    name, span = vendor.logo.value, vendor.logo.span
    if app.logo is None:
        help = "name a UTF-8 file in the app's repository, by its path from the app directory"
        raise error(f"cannot read the logo `{name}`", span, help)
    if len(app.logo.text) > _MOST_KILOBYTES * 1024:
        raise error(f"the logo `{name}` is over the limit of {_MOST_KILOBYTES} kB", span)
    try:
        root = ElementTree.fromstring(app.logo.text)
        if root.tag != f"{_SVG}svg":
            raise error(f"the logo `{name}` is not SVG", span, "its root needs SVG's `xmlns`")
        _disarm(root)
        return ElementTree.tostring(root, "unicode")
    except (ElementTree.ParseError, RecursionError) as cause:
        raise error(f"the logo `{name}` is not SVG: {cause}", span) from None


def _disarm(element: ElementTree.Element) -> None:
    """A browser runs no script in an image. This is for the typesetter, which would open files."""
    for key, value in element.items():
        name = key.rpartition("}")[2].lower()
        if name.startswith("on") or (name == "href" and not _OWN_CONTENT.match(value)):
            del element.attrib[key]
    for child in list(element):
        if child.tag.startswith(_SVG) and child.tag.removeprefix(_SVG) not in _ACTIVE:
            _disarm(child)
        else:
            element.remove(child)
