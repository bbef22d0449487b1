"""Boxes, arrows and labels. Text is monospaced, so its width is known without measuring a font."""

from collections.abc import Sequence
from html import escape
from itertools import pairwise

from policykit.output.style import printable
from policykit.review.report.model import Figure, Tone
from policykit.review.report.writing import wording

Point = tuple[int, int]
LINE = 13
_FONTS = "DejaVu Sans Mono, Menlo, Consolas, monospace"


def shortened(name: str, most: int) -> str:
    """Keeps the end, where names differ, from a `/` if it has one."""
    end = name[1 - most :]
    return name if len(name) <= most else f"…{end[max(end.find('/'), 0) :]}"


class Drawing:
    def __init__(self) -> None:
        self._shapes: list[str] = []

    def box(
        self, corner: Point, size: Point, lines: Sequence[str], tone: Tone, dashed: bool = False
    ) -> None:
        (x, y), (width, height), (ink, tint) = corner, size, wording()["colours"][tone]
        self._shapes.append(
            f'<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="4" '
            f'fill="{tint}" stroke="{ink}"{_dashes(dashed)}/>'
        )
        first = y + (height - LINE * (len(lines) - 1)) // 2 + 4
        for number, line in enumerate(lines):
            self.label((x + width // 2, first + number * LINE), line, tone)

    def label(self, middle: Point, words: str, tone: Tone = Tone.PLAIN) -> None:
        ink, shown = wording()["colours"][tone][0], escape(printable(words))
        self._shapes.append(f'<text x="{middle[0]}" y="{middle[1]}" fill="{ink}">{shown}</text>')

    def arrow(self, points: Sequence[Point], tone: Tone = Tone.PLAIN, dashed: bool = False) -> None:
        """Runs from left to right through the points, and is level at each."""
        ink, (x, y) = wording()["colours"][tone][0], points[-1]
        curves = "".join(
            f"C{(a + c) // 2} {b} {(a + c) // 2} {d} {c} {d}"
            for (a, b), (c, d) in pairwise([*points[:-1], (x - 6, y)])
        )
        self._shapes += [
            f'<path d="M{points[0][0]} {points[0][1]}{curves}" fill="none" stroke="{ink}" '
            f'stroke-opacity=".7"{_dashes(dashed)}/>',
            f'<path d="M{x} {y}l-7 -3v6z" fill="{ink}"/>',
        ]

    def figure(self, size: Point, description: str) -> Figure:
        svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size[0]} {size[1]}" '
            f'font-family="{_FONTS}" font-size="11" text-anchor="middle">'
            f"{''.join(self._shapes)}</svg>"
        )
        return Figure(svg, size[0], description)


def _dashes(dashed: bool) -> str:
    return ' stroke-dasharray="4 3"' if dashed else ""
