"""Where commands print: results on standard output, problems on standard error."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from policykit.core.errors import Problem
from policykit.output.diagnostics import problem_lines
from policykit.output.json_text import json_text, problems_data
from policykit.output.style import Style

MOST_PROBLEMS = 100


def style() -> Style:
    return Style.of(sys.stdout)


def show_lines(lines: Iterable[str]) -> None:
    sys.stdout.write("".join(f"{line}\n" for line in lines))


def show_json(data: Mapping[str, Any]) -> None:
    sys.stdout.write(json_text(data))


def show_problems(problems: Sequence[Problem], as_json: bool = False) -> None:
    if as_json:
        show_json({"errors": problems_data(problems)})
    shown, rest = problems[:MOST_PROBLEMS], problems[MOST_PROBLEMS:]
    blocks = ["\n".join(problem_lines(problem, Style.of(sys.stderr))) for problem in shown]
    if rest:
        blocks.append(f"and {len(rest):,} more")
    print("\n\n".join(blocks), file=sys.stderr)
