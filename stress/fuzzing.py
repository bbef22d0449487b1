"""Runs atheris on each reader in turn, in a process of its own, since libFuzzer ends it."""

import inspect
import json
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from stress.readers import READERS, read, with_odd_value

RUNS = 5_000
HANG_SECONDS = 120


def trial(seed):
    reader = [*READERS][seed % len(READERS)]
    with TemporaryDirectory() as corpus:
        for number, text in enumerate(READERS[reader]()):
            Path(corpus, str(number)).write_text(text)
        flags = [f"-runs={RUNS}", f"-seed={seed + 1}", f"-timeout={HANG_SECONDS}", "-max_len=2000"]
        command = [sys.executable, "-m", __name__, reader.__name__, corpus, *flags]
        command.append(f"-artifact_prefix={corpus}/")
        run = subprocess.run(command, capture_output=True, text=True, errors="replace")
        culprits = [path.read_bytes() for path in Path(corpus).glob("*-*")]
    assert run.returncode == 0, (
        f"{reader.__name__} on {culprits}\n{run.stdout or run.stderr[-2000:]}"
    )
    return Counter({f"inputs to {reader.__name__}": RUNS})


def fuzz(name, arguments):
    import atheris

    (reader,) = (each for each in READERS if each.__name__ == name)

    def mutate(data, size, seed):
        """Changes to bytes seldom leave JSON valid, so most changes to JSON keep its form."""
        chance = Random(seed)
        with suppress(ValueError, RecursionError):
            if chance.random() < 0.6:
                return json.dumps(with_odd_value(json.loads(data), chance)).encode()[:size]
        return atheris.Mutate(data, size)

    # Only what the first texts reach is instrumented: all that is imported would take minutes.
    reached = set()
    sys.setprofile(lambda frame, *_: reached.add(frame.f_globals.get("__name__", "")))
    for text in READERS[reader]():
        read(reader, text)
    sys.setprofile(None)
    for module in sorted(each for each in reached if each.startswith("policykit.")):
        for function in _functions(sys.modules[module], module):
            atheris.instrument_func(function)
    atheris.Setup(
        [name, *arguments],
        lambda data: read(reader, data.decode(errors="replace")),
        custom_mutator=mutate,
    )
    atheris.Fuzz()


def _functions(owner, module):
    for member in map(inspect.unwrap, vars(owner).values()):
        if inspect.isfunction(member) and member.__module__ == module:
            yield member
        elif inspect.isclass(member) and member.__module__ == module and inspect.ismodule(owner):
            yield from _functions(member, module)


if __name__ == "__main__":
    fuzz(sys.argv[1], sys.argv[2:])
