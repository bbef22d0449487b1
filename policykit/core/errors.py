"""Errors that are the user's to fix. The command line shows them without a traceback."""

from collections.abc import Iterable

from msgspec import Struct

from policykit.core.source import Span


class Problem(Struct, frozen=True):
    """One reason why a command could not run."""

    message: str
    span: Span | None = None
    help: str | None = None

    def __str__(self) -> str:
        place = f"{self.span}: " if self.span else ""
        return f"{place}{self.message}" + (f" ({self.help})" if self.help else "")


class PolicykitError(Exception):
    """The work could not be done. `problems` holds every reason that was found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def error(message: str, span: Span | None = None, help: str | None = None) -> PolicykitError:
    return PolicykitError(Problem(message, span, help))


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """Help that names the known word nearest to a mistyped one, if any is near."""
    from difflib import get_close_matches  # Only a mistake needs it.

    spellings = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), spellings, n=1, cutoff=0.7)
    return f"did you mean `{spellings[nearest[0]]}`?" if nearest else None
