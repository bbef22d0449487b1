"""Looks for Terraform in text whose syntax is not known, and errs on the side of finding it."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

PLANNER = r"(terraform|tofu|opentofu|terragrunt)[\d._-]*(\.exe)?"
SEPARATOR = re.compile(r"[();<>|&]+")

# The end of a path, of `TF=terraform` or of an image's name, but not the directory `.terraform`.
_NAMED = re.compile(rf"(?<!\.){PLANNER}([:@][\w.:@-]+)?$")
_PIECE = re.compile(r"[;|&`]|[^\s;|&`()<>,\[\]{}]+")
_ESCAPED_SPACE = re.compile(r"\\[n_\n]")
_BRACED = re.compile(r"\$\{(\w+)\}")
_QUOTING = re.compile(r"""\$(?=['"])|['"\\]""")
_PLAIN_OPTION = re.compile(r"""-([\w=./~-]|\$\w|"[^"]*"|'[^']*')+""")
_APPLYING = re.compile(r"(.*=|:?-(?=apply))?(apply|destroy)(-all)?")
_HARMLESS = re.compile(
    r"console|fmt|get|graph|init|output|plan|providers|show|state|validate|version|workspace"
)
_HAS_ITS_OWN_APPLY = re.compile(r"(.*/)?(kubectl|oc|helm|helmfile|git|pulumi|cdk)")


def pieces_of(words: Sequence[str]) -> list[str]:
    """What could be a word to any shell or language, however deeply it is quoted."""
    return [_QUOTING.sub("", piece) for piece in _quoted_pieces(words)]


def may_apply(words: Sequence[str]) -> bool:
    """Whether Terraform is named with no harmless subcommand, and may get `apply` or `destroy`."""
    unsettled = [one for one in subcommands(words) if not _HARMLESS.fullmatch(one)]
    if any(one.startswith(("$", "`")) for one in unsettled):
        return True
    return bool(unsettled) and any(map(_APPLYING.fullmatch, _unclaimed(pieces_of(words))))


def subcommands(words: Sequence[str]) -> Iterator[str]:
    """What follows each mention of Terraform, and its options. It may be empty."""
    pieces = _quoted_pieces(words)
    for index, piece in enumerate(pieces):
        if _NAMED.search(_QUOTING.sub("", piece)):
            following = next(dropwhile(_PLAIN_OPTION.fullmatch, pieces[index + 1 :]), "")
            yield _QUOTING.sub("", following)


def _quoted_pieces(words: Sequence[str]) -> list[str]:
    text = _ESCAPED_SPACE.sub(" ", _BRACED.sub(r"$\1", " ".join(words)))
    return _PIECE.findall(text.replace("\n", ";"))


def _unclaimed(pieces: Sequence[str]) -> Iterator[str]:
    """Leaves out the arguments of `kubectl` and the like, up to any mention of Terraform."""
    claimed = False
    for piece in pieces:
        if SEPARATOR.fullmatch(piece) or _NAMED.search(piece):
            claimed = False
        elif _HAS_ITS_OWN_APPLY.fullmatch(piece):
            claimed = True
        elif not claimed:
            yield piece
