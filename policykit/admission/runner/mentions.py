"""Looks for Terraform in text whose syntax is not known, and errs on the side of finding it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, takewhile

PLANNER = r"(terraform|tofu|opentofu|terragrunt)[\d._-]*(\.exe)?"
SEPARATOR = re.compile(r"[();<>|&]+")

# The end of a path, of `TF=terraform` or of an image's name, but not the directory `.terraform`.
_NAMED = re.compile(rf"(?<!\.){PLANNER}([:@][\w.:@-]+)?$")
_PIECE = re.compile(r"[;|&`(]|[^\s;|&`()<>,\[\]{}]+")
_ESCAPED_SPACE = re.compile(r"\\[n_\n]")
_BRACED = re.compile(r"\$\{(\w+)\}")
_QUOTING = re.compile(r"""\$(?=['"])|['"\\]""")
_PLAIN_OPTION = re.compile(r"""-([\w=./~-]|\$\w|"[^"]*"|'[^']*')+""")
_APPLYING = re.compile(r"(.*=|:?-(?=apply))?(apply|destroy)(-all)?")
_HARMLESS = re.compile(
    r"console|fmt|get|init|output|plan|providers|show|state|validate|version|workspace"
)
_OTHER_TOOL = re.compile(
    r"([\w./-]*/)?(kubectl|oc|helm|helmfile|git|pulumi|cdk|cd|pushd|cp|mv|rm|ls|mkdir|tar|zip)"
)
_BEFORE_A_PROGRAM = re.compile(r"\w+=.*|sudo|env|exec|time|timeout|\d+[smh]?|if|then|else|do|!")
_NAMES_A_PLACE = re.compile(r"-n|-C|--(namespace|context|kube-context|cwd)")


def pieces_of(words: Sequence[str]) -> list[str]:
    """What could be a word to any shell or language, however deeply it is quoted."""
    return [_QUOTING.sub("", piece) for piece in _quoted_pieces(words)]


def may_apply(words: Sequence[str]) -> bool:
    """Whether Terraform is named with no harmless subcommand, and may get `apply` or `destroy`."""
    pieces = list(_unclaimed(_quoted_pieces(words)))
    unsettled = [one for one in _subcommands(pieces) if not _HARMLESS.fullmatch(one)]
    if any(one.startswith(("$", "`")) for one in unsettled):
        return True
    return bool(unsettled) and any(_APPLYING.fullmatch(_QUOTING.sub("", one)) for one in pieces)


def subcommands(words: Sequence[str]) -> Iterator[str]:
    """What follows each mention of Terraform, and its options. It may be empty."""
    return _subcommands(list(_unclaimed(_quoted_pieces(words))))


def simple_command(words: Iterable[str]) -> list[str]:
    return list(takewhile(lambda word: not SEPARATOR.fullmatch(word), words))


def is_place(before: Sequence[str]) -> bool:
    """Whether the word after these is, say, a namespace of `kubectl`, whatever it is called."""
    command = simple_command(reversed(before))
    return any(map(_OTHER_TOOL.fullmatch, command)) and bool(_NAMES_A_PLACE.fullmatch(before[-1]))


def _subcommands(pieces: Sequence[str]) -> Iterator[str]:
    for index, piece in enumerate(pieces):
        if _NAMED.search(_QUOTING.sub("", piece)):
            yield _following(pieces, index)


def _following(pieces: Sequence[str], index: int) -> str:
    return _QUOTING.sub("", next(dropwhile(_PLAIN_OPTION.fullmatch, pieces[index + 1 :]), ""))


def _quoted_pieces(words: Sequence[str]) -> list[str]:
    text = _ESCAPED_SPACE.sub(" ", _BRACED.sub(r"$\1", " ".join(words)))
    return _PIECE.findall(text.replace("\n", ";"))


def _unclaimed(pieces: Sequence[str]) -> Iterator[str]:
    """Leaves out the arguments of `kubectl` and the like, which run no Terraform."""
    at_start, claimed = True, False
    for index, piece in enumerate(pieces):
        bare = _QUOTING.sub("", piece)
        if SEPARATOR.fullmatch(bare) or bare in ("`", "--"):
            at_start, claimed = True, False
        elif claimed:
            claimed = not _is_run(pieces, index)
        elif at_start and not _BEFORE_A_PROGRAM.fullmatch(bare):
            at_start, claimed = False, _OTHER_TOOL.fullmatch(bare) is not None
        if not claimed:
            yield piece


def _is_run(pieces: Sequence[str], index: int) -> bool:
    """Whether a tool's argument starts `terraform apply`, as after `git submodule foreach`."""
    piece = _QUOTING.sub("", pieces[index])
    if not _NAMED.search(piece) or _NAMES_A_PLACE.fullmatch(pieces[index - 1]):
        return False
    is_option = _NAMES_A_PLACE.fullmatch(piece.partition("=")[0])
    return not is_option and _APPLYING.fullmatch(_following(pieces, index)) is not None
