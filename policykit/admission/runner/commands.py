"""Finds the Terraform or OpenTofu `apply` in a command, and the plan that it applies."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile
from pathlib import Path

from msgspec import Struct

from policykit.admission.runner.mentions import (
    PLANNER,
    SEPARATOR,
    is_place,
    may_apply,
    simple_command,
    subcommands,
)
from policykit.core.errors import error

_PLANNER = re.compile(PLANNER)
_VERBS = ("plan", "apply", "destroy")
_TAKES_A_VALUE = re.compile(
    r"--?(backup|exclude|lock-timeout|parallelism|replace|state|state-out|target|var|var-file)"
)
_DESCRIPTOR = re.compile(r"(?<=\s)\d(?=[<>])")
_EXPANDED = re.compile(r"[$`*?~]")
_MOVES = re.compile(r"cd|pushd|-C|--chdir(=.*)?")
# A login begins in the other user's home.
_LOGIN = re.compile(
    r"\b(su|runuser)( [^\s;]+)* (-|--login|-lc?) |\bsudo( -[ug] \w\S*| -\S+)* (--login|-\w*i\w*) "
)
# Where the output of several commands may be taken as one.
_COMPOUND = re.compile(r"`|<<|([;})]|\bdone|\bfi) ?\|(?!\|)")
_BEFORE_A_COMMAND = re.compile(r"\)*(;|&&|\|\|)\(?|[({]|then|else|do")
_AFTER_A_MESSAGE = re.compile(r";|&&|\|\||>[&>]?|\);?")
_SUBSTITUTION = re.compile(r"(?s)(?:\$\(|`).*")
_OPEN_SUBSTITUTION = re.compile(r"(\$ |<)\([^)]*$")
_SHELL = re.compile(r"(.*/)?((a|ba|da|fi|k|mk|pw|z)?sh|flock|su|runuser|script)")
_SCRIPT_FOLLOWS = re.compile(r"-[a-zA-Z]*c[a-zA-Z]*|-Command")
# What these run does not get the words that are written, or not this machine's files.
_RELAY = re.compile(r"(.*/)?(ssh|xargs|parallel)")


class Call(Struct, frozen=True):
    planner: Sequence[str]
    """The program, with its `-chdir`."""
    verb: str
    operands: Sequence[str]
    moved: bool
    """Whether it may run in another directory than the one that `-chdir` names."""
    places: range
    """Of its words, among those of the command."""


def words_of(command: Sequence[str]) -> list[str]:
    """Those of the script too, if one is given as in `sh -c SCRIPT`."""
    words: list[str] = []
    before: list[str] = []
    for word in command:
        if len(word.split()) > 1 and _expects_script(before):
            # What follows a script is its `$0` and so on, and no part of its last command.
            words += [";", *words_of(_split(word)), ";"]
            before = []
        else:
            words.append(word)
            before = [] if SEPARATOR.fullmatch(word) else [*before, word]
    return words


def planner_in(command: Sequence[str]) -> Sequence[str]:
    """Empty if the command does not run one."""
    return next((call.planner for call in _calls(words_of(command))), ())


def without_scripts(command: Sequence[str], scripts: Iterable[str]) -> Sequence[str]:
    """The command, less those of the scripts that it spells out and that may run an `apply`."""
    for script in (script.strip() for script in scripts if may_apply([script])):
        spelt = script.split()
        if list(command[-len(spelt) :]) == spelt:
            command = command[: -len(spelt)]
        whole = re.compile(rf"{re.escape(script)}(?=\s*($|[\n;&|)]))")
        command = [whole.sub(";", word) for word in command]
    return command


def is_planner(word: str) -> bool:
    return "=" not in word and _PLANNER.fullmatch(Path(word).name) is not None


def applied_plan(command: Sequence[str]) -> Path | None:
    """None if it has no `apply`. One that is not plainly of a saved plan is refused."""
    words = words_of(command)
    calls = list(_calls(words))
    rest = _unaccounted(words, calls)
    if may_apply(rest):
        raise error(
            "this command may run an `apply` or `destroy` whose plan cannot be told",
            help="write `terraform apply PLAN` as the command or in `sh -c`, or put `admit` inside",
        )
    if all(call.verb == "plan" for call in calls):
        return None
    call = calls[0]
    is_alone = len(calls) == 1 and "plan" not in subcommands(rest)
    if not is_alone or call.verb != "apply" or len(call.operands) != 1:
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


def _expects_script(before: Sequence[str]) -> bool:
    """`before` are the words so far of a simple command."""
    from_shell = dropwhile(lambda word: not _SHELL.fullmatch(word), before)
    return any(map(_SCRIPT_FOLLOWS.fullmatch, from_shell)) and not _is_relayed(before)


def _split(script: str) -> list[str]:
    lines = _DESCRIPTOR.sub("", script).replace("\\\n", "").replace("\n", " ; ")
    lexer = shlex.shlex(lines, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer)
    except ValueError:
        return lines.split()


def _unaccounted(words: Sequence[str], calls: Sequence[Call]) -> list[str]:
    """The words that are no part of a call or a message, and what those may run on their way."""
    taken = {place for call in calls for place in call.places}.union(*_messages(words))
    return [
        "".join(_SUBSTITUTION.findall(word)) if at in taken else word
        for at, word in enumerate(words)
    ]


def _messages(words: Sequence[str]) -> Iterator[range]:
    """The places of each `echo` or `printf` whose output no other command takes."""
    if _COMPOUND.search(_syntax(words)):
        return
    for start in (at for at, word in enumerate(words) if word in ("echo", "printf")):
        end = start + len(simple_command(words[start:]))
        is_taken = _OPEN_SUBSTITUTION.search(_syntax(words[:start]))
        is_alone = _BEFORE_A_COMMAND.fullmatch(words[start - 1]) and not is_taken
        if is_alone and any(map(_AFTER_A_MESSAGE.fullmatch, words[end : end + 1])):
            yield range(start, end)


def _syntax(words: Sequence[str]) -> str:
    return " ".join(word for word in words if " " not in word)


def _moves(before: Sequence[str]) -> bool:
    return any(map(_MOVES.fullmatch, before)) or bool(_LOGIN.search(f"{' '.join(before)} "))


def _is_relayed(before: Sequence[str]) -> bool:
    """A line of a here-document belongs to a command on an earlier one."""
    return any(
        map(_RELAY.fullmatch, before if "<<" in before else simple_command(reversed(before)))
    )


def _calls(words: Sequence[str]) -> Iterator[Call]:
    """Behind `env`, `timeout` and the like as well."""
    for index, program in enumerate(words):
        if not is_planner(program) or _is_relayed(words[:index]) or is_place(words[:index]):
            continue
        rest = simple_command(words[index + 1 :])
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
            moved = is_terragrunt or _moves(words[:index])
            places = range(index, index + 1 + len(rest))
            yield Call([program, *chdir], plain[0], plain[1:], moved, places)
