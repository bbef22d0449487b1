"""The vendor's logo, as an SVG that runs nothing and loads nothing."""

import re
from base64 import b64encode
from pathlib import Path
from xml.etree import ElementTree

from policykit.app.model import App
from policykit.checks.vendor import Vendor
from policykit.core.errors import error
from policykit.core.files import read_source
from policykit.core.source import Span

_MOST_BYTES = 256 * 1024
_PICTURES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}
_STARTS = {"png": b"\x89PNG", "jpeg": b"\xff\xd8"}
_FRAME = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="280" height="140" viewBox="0 0 280 140">'
    '<image width="280" height="140" preserveAspectRatio="xMaxYMin" '
    'href="data:image/{};base64,{}"/></svg>'
)
_SVG = "{http://www.w3.org/2000/svg}"
_ACTIVE = ("script", "foreignObject", "animate", "set")
_OWN_CONTENT = re.compile(r"#|data:image/(png|jpeg);")


def logo(app: App, vendor: Vendor, given: str | None) -> str | None:
    if given:
        return _harmless(given, "the logo")
    if vendor.logo is None:
        return None
    name, span = vendor.logo.value, vendor.logo.span
    if app.logo is None:
        help = "name a UTF-8 file in the app's repository, by its path from the app directory"
        raise error(f"cannot read the logo `{name}`", span, help)
    _require_small(len(app.logo.text), name, span)
    return _harmless(app.logo.text, f"the logo `{name}`", span)


def read_logo(path: Path) -> str:
    """A PNG or JPEG comes back inside an SVG, so that a pack's inputs are all text."""
    if (kind := _PICTURES.get(path.suffix.lower())) is None:
        if path.suffix.lower() != ".svg":
            raise error(f"the logo {path} is not a `.png`, `.jpg` or `.svg` file")
        svg = read_source(path).text
        _require_small(len(svg), path)
        return svg
    try:
        with path.open("rb") as stream:
            content = stream.read(_MOST_BYTES + 1)
    except OSError as cause:
        raise error(f"cannot read {path}: {cause.strerror}") from None
    _require_small(len(content), path)
    if not content.startswith(_STARTS[kind]):
        raise error(f"the logo {path} is not a {kind.upper()} picture")
    return _FRAME.format(kind, b64encode(content).decode())


def _require_small(size: int, name: str | Path, span: Span | None = None) -> None:
    if size > _MOST_BYTES:
        raise error(f"the logo `{name}` is over the limit of {_MOST_BYTES // 1024} kB", span)


def _harmless(svg: str, what: str, span: Span | None = None) -> str:
    try:
        root = ElementTree.fromstring(svg)
        if root.tag != f"{_SVG}svg":
            raise error(f"{what} is not SVG", span, "its root needs SVG's `xmlns`")
        _disarm(root)
        return ElementTree.tostring(root, "unicode")
    except (ElementTree.ParseError, RecursionError) as cause:
        raise error(f"{what} is not SVG: {cause}", span) from None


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
