"""The component graph, in columns: each component stands to the right of those that it needs."""

import re
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import TypeAlias

from policykit.app.model import App
from policykit.output.style import printable
from policykit.review.report.diagrams.drawing import LINE, Drawing, Point
from policykit.review.report.model import Figure, Tone

_Node: TypeAlias = tuple[str, int]
"""A component and a column. Past the component's own column, it is a lane for its arrows."""
_MOST_COMPONENTS, _MOST_COLUMNS = 60, 9
_WIDTH, _LANE, _ACROSS, _DOWN, _LETTERS, _MOST_LINES = 90, 2, 34, 9, 12, 4


def component_figure(app: App, deploys: Mapping[str, str]) -> Figure | None:
    """None where there is nothing to draw, a cycle, or more than could be read."""
    names = [component.name for component in app.components]
    needs = {
        each.name: [n.value for n in each.dependencies if n.value in names and n.value != each.name]
        for each in app.components
    }
    if not 1 < len(names) <= _MOST_COMPONENTS:
        return None
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError:
        return None
    needs = _direct(needs, order)
    column = _columns(needs, order)
    if max(column.values()) >= _MOST_COLUMNS:
        return None
    routes = [
        [*((need, c) for c in range(column[need], column[name])), (name, column[name])]
        for name in order
        for need in needs[name]
    ]
    middles, size = _placed(_ordered(routes, column), column)
    drawing = Drawing()
    for route in routes:
        sides = [(x + side, y) for x, y in map(middles.__getitem__, route) for side in (0, _WIDTH)]
        drawing.arrow(sides[1:-1])
    for name in names:
        x, y = middles[name, column[name]]
        tone = Tone.CAUTION if deploys[name] == "provision" else Tone.PLAIN
        drawing.box((x, y - _height(name) // 2), (_WIDTH, _height(name)), _lines(name), tone)
    return drawing.figure(
        size,
        "An arrow leads from a component to one that needs it, unless a longer path does too. "
        + "Orange ones are deployed by provision. " * ("provision" in deploys.values())
        + "The table below lists every dependency.",
    )


def _direct(needs: Mapping[str, list[str]], order: list[str]) -> dict[str, list[str]]:
    """Without the dependencies that another one implies."""
    behind: dict[str, set[str]] = {}
    for name in order:
        behind[name] = {far for need in needs[name] for far in (*needs[need], *behind[need])}
    return {name: [need for need in needs[name] if need not in behind[name]] for name in order}


def _columns(needs: Mapping[str, list[str]], order: list[str]) -> dict[str, int]:
    """A component stands just before the first that needs it, so that arrows stay short."""
    column: dict[str, int] = {}
    for name in order:
        column[name] = 1 + max((column[need] for need in needs[name]), default=-1)
    for name in reversed(order):
        if users := [column[user] for user in order if name in needs[user]]:
            column[name] = min(users) - 1
    lone = [n for n in order if not needs[n] and not any(n in own for own in needs.values())]
    across = max(4, *column.values()) + 1
    return column | {name: number % across for number, name in enumerate(lone)}


def _ordered(routes: list[list[_Node]], column: Mapping[str, int]) -> list[list[_Node]]:
    """Each column, sorted over and over by where its neighbours are, which undoes crossings."""
    beside: dict[_Node, list[_Node]] = {}
    for left, right in dict.fromkeys(pair for route in routes for pair in pairwise(route)):
        beside.setdefault(left, []).append(right)
        beside.setdefault(right, []).append(left)
    count = max(column.values()) + 1
    columns = [[node for node in beside if node[1] == c] for c in range(count)]
    for sweep in range(8):
        step = -1 if sweep % 2 else 1
        for fixed, own in pairwise(columns[::step]):
            rank = {
                node: (n + 0.5) / len(each) for each in (fixed, own) for n, node in enumerate(each)
            }
            pull = {
                node: [rank[n] for n in beside[node] if n in fixed] or [rank[node]] for node in own
            }
            own[:] = [node for _, node in sorted((fmean(pull[node]), node) for node in own)]
    for node in column.items():
        if node not in beside:
            columns[node[1]].append(node)
    return columns


def _placed(
    columns: list[list[_Node]], column: Mapping[str, int]
) -> tuple[dict[_Node, Point], Point]:
    """The middle of each node's left side, and the size of the whole."""
    heights = [
        [_height(node[0]) if node in column.items() else _LANE for node in own] for own in columns
    ]
    total = max(sum(own) + _DOWN * len(own) for own in heights)
    middles = {}
    for number, (nodes, own) in enumerate(zip(columns, heights, strict=True)):
        gap = (total - sum(own)) // max(len(own), 1)
        top = gap // 2
        for node, height in zip(nodes, own, strict=True):
            middles[node] = (1 + number * (_WIDTH + _ACROSS), top + height // 2)
            top += height + gap
    return middles, (len(columns) * (_WIDTH + _ACROSS) - _ACROSS + 2, total)


def _height(name: str) -> int:
    return 12 + LINE * len(_lines(name))


def _lines(name: str) -> list[str]:
    """Broken after a separator where there is one."""
    line = rf".{{1,{_LETTERS}}}$|.{{0,{_LETTERS - 1}}}[-_.]|.{{{_LETTERS}}}"
    lines = re.findall(line, printable(name))
    return [*lines[: _MOST_LINES - 1], "…"] if len(lines) > _MOST_LINES else lines
