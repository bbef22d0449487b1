"""Reads IAM policies from files of their own, bare or as the AWS CLI prints them."""

from collections.abc import Iterable
from pathlib import Path

from policykit.core.document import Located, Node, Object, locate, plain
from policykit.core.errors import error
from policykit.core.files import read_source
from policykit.core.json_reader import read_embedded_json, read_json
from policykit.core.litter import without_litter

# Where `get-policy-version`, `get-role-policy` and `describe-policy` put the document.
_WRAPPERS = ("PolicyVersion", "Document", "PolicyDocument", "Policy", "Content")
_FULL_ACCESS = {
    "Version": "2012-10-17",
    "Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"},
}


def read_policy_file(path: Path) -> Node:
    node = read_json(read_source(path))
    for key in _WRAPPERS:
        if isinstance(node, Object) and node.get("Statement") is None:
            node = node.get(key) or node
    if isinstance(node, Located) and isinstance(node.value, str):
        span = node.span
        return read_embedded_json(node.value, lambda start, end: span)
    return node


def read_scp_levels(paths: Iterable[Path]) -> tuple[tuple[Node, ...], ...]:
    """The files are one level of the organization, and each directory is another.

    Within a level the Allows add up, and a level with no Allow is taken to have `FullAWSAccess`
    too. Both lean towards more access, so that no proof rests on a guess.
    """
    paths = list(paths)
    levels = [[path for path in paths if not path.is_dir()]]
    for directory in filter(Path.is_dir, paths):
        levels.append(without_litter(directory.glob("*.[jJ][sS][oO][nN]")))
        if not levels[-1]:
            raise error(f"there is no JSON file in {directory}")
    documents = [tuple(map(read_policy_file, level)) for level in levels if level]
    return tuple(
        level if any(map(_allows, level)) else (*level, locate(_FULL_ACCESS, level[0].span))
        for level in documents
    )


def _allows(document: Node) -> bool:
    statements = document.get("Statement") if isinstance(document, Object) else None
    found = plain(statements) if statements else []
    listed = found if isinstance(found, list) else [found]
    return any(isinstance(item, dict) and item.get("Effect") == "Allow" for item in listed)
