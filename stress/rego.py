"""The Rego engine against the real OPA, and its tracing of unknown values against filling them."""

import random
from collections import Counter
from contextlib import suppress

from policykit.core.source import Source
from policykit.engines.rego import (
    UNDEFINED,
    EvaluationError,
    Unknown,
    builtins,
    compile_modules,
    dumps,
)
from tests.support import translation
from tests.support.rego import ILL_TYPED, REFUSED, embedded_answers
from tests.support.rego_names import INPUTS, NameWriter
from tests.support.rego_operands import operand_lists
from tests.support.rego_programs import KEYS, ProgramWriter, random_input, random_value

NOT_COMPARABLE = ("time.now_ns", "internal.template_string")
NAMES = [
    name
    for name, signature in builtins.catalog().items()
    if signature.family not in (*builtins.REFUSED, "compiler") and name not in NOT_COMPARABLE
]
ABSENT = object()
LINKS = (
    *("contains x if some x in @", "contains x.a if some x in @", "contains k if some k, _ in @"),
    *(":= [x | some x in @]", ":= {x | some x in @; x.b}", ":= {[x] | some x in @}"),
    *(":= [@, input.b]", ":= {@, input.b}", ":= @[0]", ':= object.get(@, "a", input.c)'),
    *(":= @ if input.c\nelse := input.a", ":= {k: x | some k, x in @}"),
)
ENDS = (
    *("count(@)", "[is_object(x.a) | some x in @]", "{type_name(x.c) | some x in @}"),
    *("is_object(@[input.a[0]])", "@[0].a == 1", "[1 | every x in @ { x.a }]"),
)


def programs(seed, opa):
    writer, chance = ProgramWriter(seed), random.Random(seed)
    text, names = writer.module(4) if seed % 3 else writer.terms()
    documents = [random_input(chance) for _ in range(2)]
    questions = [(f"t/{name}", document) for document in documents for name in names]
    ours, theirs = embedded_answers(text, questions), opa.answers(text, questions)
    for question, one, other in zip(questions, ours, theirs, strict=True):
        assert one == other, f"{one} here, {other} in OPA, for {question} in\n{text}"
    valued = sum(isinstance(answer, list) and bool(answer[0]) for answer in theirs)
    return Counter({"programs": 1, "answers": len(theirs), "answers with a value": valued})


def reused_names(seed, opa):
    """Where both engines take a rule that reuses its names, they give the same answers."""
    text, questions = NameWriter(seed).module(), [("t/p", document) for document in INPUTS]
    ours = embedded_answers(text, questions)
    if REFUSED in ours:
        return Counter({"refused here": 1})
    theirs = opa.answers(text, questions)
    if theirs[0] in (REFUSED, ILL_TYPED):
        return Counter({"refused only by OPA": 1})
    assert ours == theirs, f"{ours} here, {theirs} in OPA, for\n{text}"
    return Counter(compared=1)


def translations(seed):
    writer, chance = ProgramWriter(seed), random.Random(seed)
    text, _ = (writer.terms, lambda: writer.module(4), lambda: chain(chance))[seed % 3]()
    documents = [random_input(chance) for _ in range(3)]
    translated = translation.compare([Source("t.rego", text)], documents)
    return Counter({"programs": 1, "rules translated": translated})


def functions(seed, opa):
    """Seeds take the built-in functions in turn."""
    turn, index = divmod(seed, len(NAMES))
    name = NAMES[index]
    lists = operand_lists(name, builtins.catalog()[name].operands, 40, turn)
    # The default of `object.get` has a type that neither compiler can see.
    hidden = [", ".join(f"object.get({{}}, 0, {operand})" for operand in each) for each in lists]
    rules = "".join(f"p[{n}] := [x | x := {name}({each})]\n" for n, each in enumerate(hidden))
    text, question = f"package t\n{rules}", [("t/p", {})]
    (ours,), (theirs,) = embedded_answers(text, question), opa.answers(text, question)
    assert isinstance(ours, list) and isinstance(theirs, list), (name, ours, theirs)
    answers = [(each, ours[0][str(n)], theirs[0][str(n)]) for n, each in enumerate(lists)]
    differences = [answer for answer in answers if answer[1] != answer[2]]
    assert not differences, (name, differences)
    return Counter(calls=len(lists))


def unknowns(seed):
    """An unknown value that is not reported must not change the result."""
    writer = ProgramWriter(seed)
    text, names = writer.terms() if seed % 3 else writer.module(3)
    # Inside an object, the content of a set counts too.
    text += "".join(f'whole_{name} := {{"value": [v | v := {name}]}}\n' for name in names)
    program, chance = compile_modules([Source("t.rego", text)]), random.Random(seed)
    for document in [marked(random_input(chance), chance) for _ in range(2)]:
        for name in names:
            results = results_as_unreported_unknowns_vary(program, f"data.t.whole_{name}", document)
            assert len(results) <= 1, f"{name} on {document} in\n{text}"
    return Counter(programs=1, queries=2 * len(names))


def marked(value, chance, path="input"):
    if path != "input" and chance.random() < 0.12:
        return Unknown(path)
    if isinstance(value, dict):
        return {name: marked(item, chance, f"{path}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [marked(item, chance, f"{path}.{at}") for at, item in enumerate(value)]
    return value


def applied(value, seed_of):
    """The input with each marker filled in, or left out, as its seed decides."""
    if isinstance(value, Unknown):
        chance = random.Random(f"{value.label}{seed_of(value.label)}")
        return ABSENT if chance.random() < 0.2 else random_value(chance)
    if isinstance(value, dict):
        items = ((name, applied(item, seed_of)) for name, item in value.items())
        return {name: item for name, item in items if item is not ABSENT}
    if isinstance(value, list):
        return [None if (item := applied(part, seed_of)) is ABSENT else item for part in value]
    return value


def results_as_unreported_unknowns_vary(program, query, document):
    reported = {found.label for found in program.unknowns(query, document)}
    results = set()
    for attempt in range(8):
        filled = applied(document, lambda label, seed=attempt: 0 if label in reported else seed)
        with suppress(EvaluationError):
            results.add(dumps([program.evaluate(query, filled)]))
    return results


def reach(seed):
    """Whatever is done to the input beyond a query's reach, the result stays the same."""
    writer, chance, counts = ProgramWriter(seed), random.Random(seed), Counter()
    text, names = (writer.terms, lambda: writer.module(3), lambda: chain(chance))[seed % 3]()
    program = compile_modules([Source("t.rego", text)])
    for query in (f"data.t.{name}" for name in names):
        for document in [random_input(chance) for _ in range(2)]:
            others = [changed_beyond(program.reach(query), document, chance) for _ in range(4)]
            results = set()
            for each in (document, *others):
                with suppress(EvaluationError):
                    value = program.evaluate(query, each)
                    results.add(value if value is UNDEFINED else dumps(value))
            assert len(results) <= 1, f"{query} on {document} and {others} in\n{text}"
            counts["inputs changed"] += sum(other != document for other in others)
    return counts + Counter(programs=1)


def chain(chance):
    """Each rule hands on a part of the one before, without using it whole."""
    rules = [f"r{n + 1} {chance.choice(LINKS)}".replace("@", f"same(r{n})") for n in range(4)]
    rules += [f"e{n} := {chance.choice(ENDS)}".replace("@", f"same(r{n})") for n in range(5)]
    head = "package t\nsame(x) := x\nr0 := input.a\n"
    return head + "\n".join(rules), [f"e{n}" for n in range(5)]


def changed_beyond(reach, value, chance):
    if isinstance(value, list) and (inner := reach.into(None)):
        return [changed_beyond(inner, item, chance) for item in value]
    if isinstance(value, list):
        return [random_value(chance) for _ in range(chance.randrange(3))]
    if not isinstance(value, dict):
        return value
    free = [name for name in KEYS if not reach.into(name) and chance.random() < 0.8]
    kept = ((name, item) for name, item in value.items() if reach.into(name))
    return {name: random_value(chance) for name in free} | {
        name: changed_beyond(reach.into(name), item, chance) for name, item in kept
    }
