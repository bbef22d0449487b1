"""What changed since an earlier version, and whether that needs approval again."""

from collections.abc import Iterator

from policykit.core.wording import counted, listed
from policykit.review.diff.model import CapabilityChange, Change, Diff, RoleDiff
from policykit.review.report.answers import ability, in_words
from policykit.review.report.model import Body, Callout, Heading, Row, Tone, Verdict
from policykit.review.report.subject import Subject
from policykit.review.report.table import by_level, level_name
from policykit.review.report.writing import (
    aside,
    body,
    bullets,
    call,
    cell,
    code,
    link,
    paragraph,
    place,
    row,
    sentence,
    strong,
    table,
)

_MOST_ACTIONS = 12


def approval(subject: Subject) -> Verdict:
    if (since := subject.given.since) is None:
        return Verdict("Not compared", Tone.PLAIN)
    if since.needs_approval:
        return Verdict("Approval is needed again", Tone.BAD)
    return Verdict("No new approval is needed", Tone.GOOD)


def headline(subject: Subject) -> str:
    if (since := subject.given.since) is None:
        return "No earlier version was given, so read this as a first review."
    roles, others = since.diff.roles, since.diff.changes
    gained = [role.role for role in roles if role.access.gained]
    unsure = [role.role for role in roles if role.grew and not role.access.gained]
    lost = [role.role for role in roles if role.access.lost or role.change is Change.REMOVED]
    said = [
        f"{listed(gained)} gained access." * bool(gained),
        f"{listed(unsure)} may be able to do more." * bool(unsure),
        "No role gained access." * (not gained and not unsure),
        f"{listed(lost)} lost access." * bool(lost),
        f"The config has {counted(len(others), 'other change')}." * bool(others),
    ]
    return " ".join(filter(None, said))


def opening(subject: Subject) -> Callout | None:
    if (since := subject.given.since) is None:
        return None
    verdict = approval(subject)
    lead = strong(f"{verdict.word}."), f" Since {since.label}: {headline(subject)} "
    widening = [sentence(change.message) for change in since.diff.changes if not change.harmless]
    said = paragraph(*lead, link("See every change", "#changes"), ".")
    return Callout(verdict.tone, body(said, bullets(widening[:2])))


def changes(subject: Subject) -> Body:
    if (since := subject.given.since) is None:
        again = " At the next release, `--since` shows only what differs from this one."
        return body(headline(subject) + again)
    verdict, diff = approval(subject), since.diff
    earlier = f"whose digest is `{since.digest}`" if since.digest else "which had no such app"
    access = {"Role": 15, "Change": 10, "Actions": 35, "A request that shows it": 40}
    gained_or_lost = table("Access gained and lost", access, _access(diff))
    others = table("Other changes", {"Kind": 12, "Change": 68, "Effect": 20}, _others(diff))
    return body(
        Callout(verdict.tone, body(paragraph(strong(f"{verdict.word}. "), headline(subject)))),
        aside(f"Compared with {since.label}, {earlier}."),
        table("Changes by role", {"Role": 25, "Access": 15, "Details": 60}, map(_role, diff.roles)),
        gained_or_lost and Heading("Access gained and lost", "access-changes"),
        gained_or_lost,
        others and Heading("Work, rules and waivers", "other-changes"),
        others,
    )


def _role(role: RoleDiff) -> Row:
    tone = Tone.BAD if role.grew else Tone.PLAIN if role.change is Change.SAME else Tone.GOOD
    further = role.grew and role.change in (Change.SAME, Change.NARROWER)
    counts = {"Gained": role.access.gained, "Lost": role.access.lost}
    return row(
        code(role.role),
        Verdict(role.change.capitalize(), tone, "but may now do more" * further),
        cell(
            role.renamed_from and f"Renamed from `{role.renamed_from}`.",
            *(
                f"{word} access in {counted(len({group.service for group in groups}), 'service')}."
                for word, groups in counts.items()
                if groups
            ),
            bullets(map(_capability, role.capabilities)),
            *(f"Undecided: {why}" for why in role.access.undecided),
        ),
    )


def _capability(change: CapabilityChange) -> str:
    was, now = (in_words(side) for side in (change.before, change.after))
    return f"Can it {ability(change.name)}? Before: {was}. Now: {now}."


def _access(diff: Diff) -> Iterator[Row]:
    for word, tone in (("Gained", Tone.BAD), ("Lost", Tone.GOOD)):
        for role in diff.roles:
            groups = role.access.gained if word == "Gained" else role.access.lost
            for group in sorted(groups, key=lambda group: by_level(group.level)):
                where = [place(label.span) for label in group.example.sources[:1]]
                yield row(
                    code(role.role),
                    Verdict(word, tone, level_name(group.level).lower()),
                    listed(group.actions, _MOST_ACTIONS),
                    cell(
                        call(group.example),
                        aside(*where, " in the earlier version" * (word == "Lost" and bool(where))),
                    ),
                    Role=role.role,
                    Change=word,
                )


def _others(diff: Diff) -> Iterator[Row]:
    for change in sorted(diff.changes, key=lambda change: (change.harmless, not change.grew)):
        effect = Verdict("Allows nothing new", Tone.GOOD)
        if not change.harmless:
            how = "may allow more" if change.in_doubt else "allows more"
            effect = Verdict("Needs approval", Tone.BAD, how * change.grew)
        kind = change.kind.replace("-", " ").capitalize()
        said = cell(sentence(change.message), aside(place(change.location)))
        yield row(kind, said, effect, Kind=kind)
