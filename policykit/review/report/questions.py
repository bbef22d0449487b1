"""The reviewer's fourteen questions, each with a short answer and a sentence or two."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial

from msgspec import Struct, field
from msgspec.structs import replace

from policykit.app.roles import CloudName, RoleKind
from policykit.checks.app.unpinned_code import is_pinned
from policykit.checks.phases import Phase
from policykit.checks.vendor import Topic
from policykit.core.capabilities import CapabilityName as Name
from policykit.core.capabilities import Route
from policykit.core.findings import Severity
from policykit.core.wording import counted, listed
from policykit.review.report.answers import abilities, doubts, worst
from policykit.review.report.facts.guardrails import Effect, uncovered, uses_cluster
from policykit.review.report.facts.work import needing_provision, unused_roles
from policykit.review.report.model import Text, Tone, Verdict
from policykit.review.report.sections.changes import approval, headline
from policykit.review.report.subject import Subject
from policykit.review.report.writing import deed, joined, link, place, sentence, text, wording

_SECRETS = {
    Name.READ_CUSTOMER_SECRETS: "this install's secrets",
    Name.READ_SYNCED_SECRETS: "the copies in the cluster",
    Name.READ_OTHER_SECRETS: "your other secrets",
}
_WHEN = {Phase.EMERGENCY: "in an emergency", Phase.TEARDOWN: "at teardown"}
_ELSEWHERE = {
    Route.DIRECT: "on your machines too",
    Route.INDIRECT: "on your machines in steps",
    Route.UNDECIDED: "undecided on your machines",
}
_MOVING_IMAGE = re.compile(r".*:(latest|main|master)|(.*/)?[^:/]+")
_FAULTY_GRANTS = ("dead-grant", "cancelled-grant", "size-limit", "scp-blocked")


class Answer(Struct, frozen=True):
    verdict: Verdict
    """For an ordinary day, where the answer differs by phase."""
    detail: Text
    phases: Mapping[Phase, Verdict] = field(default_factory=dict)


class Question(Struct, frozen=True):
    topic: Topic
    number: str
    text: str
    section: str
    answer: Answer


def questions(subject: Subject) -> list[Question]:
    answering: dict[Topic, Callable[[Subject], Answer]] = {
        Topic.SECRETS: _secrets,
        Topic.DATA: partial(_proved, names=(Name.READ_DATA,)),
        Topic.ESCALATION: _escalation,
        Topic.OUTSIDE: partial(_proved, names=(Name.LEAVE_INSTALL,)),
        Topic.ROLES: _roles,
        Topic.COMMANDS: _commands,
        Topic.CHANGES: lambda subject: Answer(approval(subject), text(headline(subject))),
        Topic.BREAK_GLASS: _break_glass,
        Topic.DESTRUCTION: partial(_proved, names=(Name.DESTROY_DATA,)),
        Topic.REASONS: _reasons,
        Topic.CODE: _code,
        Topic.GUARDRAILS: _guardrails,
        Topic.OUTBOUND: _outbound,
        Topic.ACCESS: _access,
        Topic.FIT: _fit,
    }
    found = []
    for topic, answer in ((topic, ask(subject)) for topic, ask in answering.items()):
        number, words, section = wording()["questions"][topic]
        verdict = replace(answer.verdict, link=answer.verdict.link or f"#{section}")
        found.append(Question(topic, number, words, section, replace(answer, verdict=verdict)))
    return found


def _proved(subject: Subject, names: tuple[Name, ...], more: str = "") -> Answer:
    """The worst of these capabilities in each phase, and how it comes about on an ordinary day."""
    phases = {}
    for phase, proved in subject.proofs.runner.items():
        name = worst(proved.capabilities, names)
        phases[phase] = subject.evidence.verdict(name, proved.capabilities[name])
    found = subject.day.capabilities[worst(subject.day.capabilities, names)]
    verdict = phases[Phase.ORDINARY_DAY]
    if found.held:
        first = found.witness[0]
        start = "as a first step, " * (found.answer is Route.INDIRECT)
        how = f"On an ordinary day, {start}{deed(first)}"
        where = place(first.sources[0].span, verdict.link) if first.sources else None
        return Answer(verdict, text(how, where and " (", where, where and ")", ".", more), phases)
    if found.answer is Route.UNDECIDED:
        return Answer(
            verdict,
            text("Undecided, so do not count it as a no. ", sentence(found.reason), more),
            phases,
        )
    others = [phase for phase in Phase if phases[phase].tone is not Tone.GOOD]
    words = (
        "No role that is on during an ordinary day can." if others else "No role can, in any phase."
    )
    if Phase.INSTALL in others:
        words = "No, once provision is switched off."
        verdict = phases[Phase.ORDINARY_DAY] = replace(verdict, detail="once provision is off")
    later = joined((_WHEN[phase] for phase in others if phase in _WHEN), "or")
    return Answer(verdict, text(words, later and f" That does not hold {later}.", more), phases)


def _secrets(subject: Subject) -> Answer:
    day = subject.day.capabilities
    # With nothing synced, it goes without saying that no copy can be read.
    synced = any(secret.synced_to for secret in subject.app.secrets)
    held = [words for name, words in _SECRETS.items() if day[name].held]
    unsure = [words for name, words in _SECRETS.items() if day[name].answer is Route.UNDECIDED]
    safe = [
        words
        for name, words in _SECRETS.items()
        if day[name].answer is Route.NO and (synced or name is not Name.READ_SYNCED_SECRETS)
    ]
    more = (
        f" It can get {joined(held)}." * bool(held)
        + f" Undecided for {joined(unsure)}." * bool(unsure)
        + f" Its roles then cannot get {joined(safe, 'or')}." * bool(safe and (held or unsure))
    )
    return _proved(subject, tuple(_SECRETS), more)


def _escalation(subject: Subject) -> Answer:
    admin = subject.day.capabilities[Name.ADMIN].answer
    more = {
        Route.DIRECT: " It is an administrator.",
        Route.INDIRECT: " It can become an administrator.",
    }
    return _proved(subject, (Name.ESCALATE,), more.get(admin, ""))


def _roles(subject: Subject) -> Answer:
    phases = {}
    for phase, proved in subject.proofs.runner.items():
        kinds = {
            r.kind for r in subject.app.roles if r.id in {*proved.roles} - {*subject.day.roles}
        }
        adds = joined(kind.replace("_", " ") for kind in RoleKind if kind in kinds)
        count = counted(len(proved.roles), "role")
        phases[phase] = Verdict(count, Tone.PLAIN, adds and f"adds {adds}", "#roles")
    stops, unused = needing_provision(subject.app, 0), unused_roles(subject.app)
    detail = text(
        f"Staying on: {listed(subject.day.roles) or 'none'}.",
        f" Switching provision off stops {joined(stops)}." if stops else None,
        f" Nothing uses {listed(unused)}." if unused else None,
    )
    return Answer(phases[Phase.ORDINARY_DAY], detail, phases)


def _commands(subject: Subject) -> Answer:
    """Never a no: the runner runs what it is sent, whatever its roles allow."""
    phases = {}
    own = "on the runner" + " and cluster" * uses_cluster(subject.app)
    for phase, proved in subject.proofs.runner.items():
        found = proved.capabilities[Name.RUN_CODE]
        elsewhere = subject.evidence.verdict(Name.RUN_CODE, found)
        if found.answer is Route.NO:
            phases[phase] = Verdict("Yes", Tone.LIMITED, own, "#operations")
        else:
            phases[phase] = replace(elsewhere, word="Yes", detail=_ELSEWHERE[found.answer])
    free = [task.action.name for task in subject.tasks if task.takes_command]
    hinted = [t.action.name for t in subject.tasks if t.unread and t.command_variables]
    scheduled = sum(task.scheduled for task in subject.tasks)
    admins = subject.cluster_administrators
    said = text(
        "The runner runs any script that the vendor sends, unless an admission hook refuses it.",
        f" A run chooses the command of {listed(free)}." if free else None,
        f" A run may choose the command of {listed(hinted)}." if hinted and not free else None,
        f" On a schedule: {counted(scheduled, 'action')}." if scheduled else None,
        *([" Cluster admin is named at ", place(admins[0], "#cluster"), "."] if admins else []),
    )
    return Answer(phases[Phase.ORDINARY_DAY], said, phases)


def _break_glass(subject: Subject) -> Answer:
    """Also counts what only comes of combining it with the other roles of an emergency."""
    if not subject.break_glass:
        return Answer(Verdict("No such role", Tone.PLAIN), text("The app has no break-glass role."))
    each = [proved.capabilities for proved in subject.break_glass]
    can = list(dict.fromkeys(ability for own in each for ability in abilities(own)))
    day, emergency = subject.day.capabilities, subject.proofs.runner[Phase.EMERGENCY].capabilities
    admin = any(own[Name.ADMIN].held for own in each)
    combined = (
        [] if admin else [a for a in abilities(emergency) if a not in (*can, *abilities(day))]
    )
    unsure = not admin and (any(map(doubts, each)) or {*doubts(emergency)} - {*doubts(day)})
    standing = [proved.id for proved in subject.break_glass if proved.role.enabled]
    detail = text(
        f"Role{'s' * (len(each) > 1)} {listed(proved.id for proved in subject.break_glass)} ",
        f"can {joined(can)}." if can else "adds no risky capability that is proved.",
        f" With the other roles, the vendor can {joined(combined)}." if combined else None,
        " Some answers about it are undecided." if unsure else None,
        f" On from the start: {listed(standing)}." if standing else " You switch it on.",
        " It stays on until you switch it off.",
    )
    if admin or (emergency[Name.ADMIN].held and not day[Name.ADMIN].held):
        return Answer(Verdict("Administrator access", Tone.BAD, "no time limit"), detail)
    if unsure:
        return Answer(Verdict("Partly undecided", Tone.UNDECIDED, "no time limit"), detail)
    tone = Tone.CAUTION if can or combined else Tone.LIMITED
    return Answer(Verdict("Less than an administrator", tone, "no time limit"), detail)


def _reasons(subject: Subject) -> Answer:
    reasons = [policy.reason for role in subject.app.roles for policy in role.policies]
    given = sum(map(bool, reasons))
    tone = Tone.GOOD if given == len(reasons) else Tone.CAUTION
    words = f"The vendor gives a reason for {given} of {counted(len(reasons), 'grant')}."
    verdict = Verdict(f"{given} of {len(reasons)}", tone, "have a reason")
    return Answer(verdict, text(words, " Reasons are not checked." if given else None))


def _code(subject: Subject) -> Answer:
    """Never a plain yes: a tag can be moved, and code in a repository was not read."""
    app = subject.app
    repos = [component.repo for component in app.components if component.repo]
    moving = sum(not is_pinned(repo) for repo in repos)
    actions = sum(task.unpinned for task in subject.tasks)
    images = sum(bool(each.image) and "@sha256:" not in each.image for each in app.components)
    latest = [each.name for each in app.components if _MOVING_IMAGE.fullmatch(each.image)]
    loose = [
        f"{moving} of {counted(len(repos), 'component')} from git" * bool(moving),
        counted(actions, "action") * bool(actions),
        f"the image of {listed(latest)}" * bool(latest),
        "the sandbox" * bool(app.sandbox_repo and not is_pinned(app.sandbox_repo)),
    ]
    unread = sum(task.unread for task in subject.tasks)
    partial_config = any(f.severity is Severity.ERROR for _, f in subject.findings("unread-file"))
    detail = text(
        f"Code can change after review in {joined(filter(None, loose))}."
        if any(loose)
        else "No code follows a branch, though a tag can be moved.",
        f" Named by a tag, not a digest: {counted(images, 'image')}." if images else None,
        f" The scripts of {counted(unread, 'action')} could not be read." if unread else None,
        " Some of the config could not be read." if partial_config else None,
        " What repositories, charts and images hold was not read.",
    )
    if any(loose) or unread or partial_config:
        return Answer(Verdict("Not guaranteed", Tone.CAUTION), detail)
    return Answer(Verdict("Pinned", Tone.LIMITED, "as far as the config shows"), detail)


def _guardrails(subject: Subject) -> Answer:
    effects, total = Counter(subject.effects.values()), len(subject.effects)
    blocking, bare = effects[Effect.BLOCKS] + effects[Effect.MIXED], uncovered(subject.app)
    hook = " Guardrails bind only a runner that asks before each job; the roles bind any runner."
    unknown = effects[Effect.UNKNOWN]
    can = "can block" + f"; {unknown} undecided" * bool(unknown)
    if not total:
        words = "The app has no policy of its own. policykit's rules apply if you run its hook."
        return Answer(Verdict("None", Tone.CAUTION, "of its own"), text(words, hook))
    detail = text(
        f"The app's own policies: {blocking} can block, {effects[Effect.WARNS]} can only warn.",
        f" {unknown} could not be read or run." if unknown else None,
        f" Not run by the hook: {effects[Effect.IDLE]}." if effects[Effect.IDLE] else None,
        " None covers actions.",
        f" Components without one: {len(bare)}." if bare else None,
        hook,
    )
    tone = Tone.UNDECIDED if unknown else Tone.LIMITED if blocking else Tone.CAUTION
    return Answer(Verdict(f"{blocking} of {total}", tone, can), detail)


def _outbound(subject: Subject) -> Answer:
    detail = text(
        "The plans, logs and outputs of jobs go to the vendor.",
        *(f" By its name, `{each.name}` {does}." for each, does in subject.senders[:3]),
        f" The files name {counted(len(subject.hosts), 'outside host')}."
        if subject.hosts
        else None,
        " Network paths were not examined, so more can leave.",
    )
    return Answer(Verdict("Undecided", Tone.UNDECIDED, "partly listed"), detail)


def _access(subject: Subject) -> Answer:
    """The stack's trust is only where it starts, for a role that can change who has access."""
    day = subject.day.capabilities
    widens = day[worst(day, (Name.CHANGE_IAM, Name.ESCALATE))].answer is not Route.NO
    who = "the runner that you name" if subject.given.roles_only else "the runner"
    detail = text(
        f"The stack lets only {who} take the roles, and each has a switch that you control.",
        " The vendor may be able to give itself access that outlasts a switch." if widens else None,
        f" {subject.cloud['audit']}",
    )
    tone = Tone.CAUTION if widens else Tone.LIMITED
    return Answer(Verdict("The runner", tone, "as installed"), detail)


def _fit(subject: Subject) -> Answer:
    """Never a yes: nothing here knows all that the app's jobs need."""
    roles = {role.id for role in subject.app.roles}
    faults = subject.findings(*_FAULTY_GRANTS)
    faults += [(n, f) for n, f in subject.findings("unknown-name") if f.subject in roles]
    links = [p for n, _ in sorted(faults) for p in (", ", link(f"F{n}", f"#finding-{n}"))][1:]
    if subject.app.scps:
        policies = " The answers take the service control policies that were supplied into account."
    elif subject.app.cloud is CloudName.AWS:
        policies = " No service control policy was supplied: pass yours with `--scp`."
    else:
        policies = " Your organization's policies were not examined."
    if faults:
        verdict = Verdict("Not all", Tone.CAUTION, counted(len(faults), "finding"))
        return Answer(verdict, text("Some grants cannot work as written: ", *links, ".", policies))
    words = "No dead or blocked grant was found, which does not show that the grants are enough."
    return Answer(Verdict("No fault found", Tone.LIMITED), text(words, policies))
