"""Finds the Terraform or OpenTofu `apply` in a command, and the plan that it applies."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from policykit.core.errors import error

_PLANNER = re.compile(r"(terraform|tofu|opentofu|terragrunt)[\d._-]*(\.exe)?")
_VERBS = ("plan", "apply", "destroy")
_TAKES_A_VALUE = re.compile(
    r"--?(backup|exclude|lock-timeout|parallelism|replace|state|state-out|target|var|var-file)"
)
_SEPARATOR = re.compile(r"[();<>|&]+")
_DESCRIPTOR = re.compile(r"(?<=\s)\d(?=[<>])")
_EXPANDED = re.compile(r"[$`*?~]")
_MOVES = re.compile(r"cd|pushd|-C|--chdir(=.*)?")


class Call(Struct, frozen=True):
    planner: Sequence[str]
    """The program, with its `-chdir`."""
    verb: str
    operands: Sequence[str]
    moved: bool
    """Whether it may run in another directory than the one that `-chdir` names."""


def words_of(command: Sequence[str]) -> list[str]:
    """Those of the script too, if one is given as in `sh -c SCRIPT`."""
    words: list[str] = []
    for before, word in zip(["", *command], command, strict=False):
        if re.fullmatch(r"-[a-z]*c", before):
            lines = _DESCRIPTOR.sub("", word).replace("\\\n", " ").replace("\n", " ; ")
            script = shlex.shlex(lines, posix=True, punctuation_chars=True)
            script.whitespace_split, script.commenters = True, ""
            try:
                words += words_of(list(script))
            except ValueError:
                words += lines.split()
        else:
            words.append(word)
    return words


def planner_in(command: Sequence[str]) -> Sequence[str]:
    """Empty if the command does not run one."""
    return next((call.planner for call in _calls(command)), ())


def is_planner(word: str) -> bool:
    return "=" not in word and _PLANNER.fullmatch(Path(word).name) is not None


def applied_plan(command: Sequence[str]) -> Path | None:
    """None if it has no `apply`. One that is not plainly of a saved plan is refused."""
    calls = list(_calls(command))
    if all(call.verb == "plan" for call in calls):
        return None
    call = calls[0]
    if len(calls) > 1 or call.verb != "apply" or len(call.operands) != 1:
        raise error(
            "this command would make or apply a plan of its own, which is not the one judged",
            help="first save one with `plan -out plan.out`, and then wrap `apply plan.out` alone",
        )
    plan = Path(*(word.partition("=")[2] for word in call.planner[1:]), *call.operands)
    if (call.moved and not plan.is_absolute()) or (
        _EXPANDED.search(str(plan)) and not plan.exists()
    ):
        help = "write its whole path, or use `terraform -chdir=DIR apply PLAN`"
        raise error(f"cannot tell which file `{plan}` is when the command applies it", help=help)
    return plan


def _calls(command: Sequence[str]) -> Iterator[Call]:
    """Behind `env`, `timeout`, `sh -c` and the like as well."""
    words = words_of(command)
    for index, program in enumerate(words):
        if not is_planner(program):
            continue
        rest = list(takewhile(lambda word: not _SEPARATOR.fullmatch(word), words[index + 1 :]))
        plain = [
            word
            for before, word in zip(["", *rest], rest, strict=False)
            if not (word.startswith("-") or _TAKES_A_VALUE.fullmatch(before))
        ]
        # Terragrunt runs Terraform in a directory of its own.
        is_terragrunt = Path(program).name.startswith("terragrunt")
        if is_terragrunt and plain[:1] in (["run"], ["run-all"]):
            del plain[0]
        if plain and plain[0] in _VERBS:
            chdir = [word for word in rest if word.startswith("-chdir=")][-1:]
            moved = is_terragrunt or any(map(_MOVES.fullmatch, words[:index]))
            yield Call([program, *chdir], plain[0], plain[1:], moved)
