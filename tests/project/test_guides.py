"""The documented commands work.

In the README and the guides, `sh` blocks are run, and `# exit N` gives a status other than 0. Every
other command, in any page or `--help`, must parse.
"""

import contextlib
import os
import re
import shlex
import signal
import socket
import subprocess
import sysconfig
from itertools import takewhile

import pytest

from policykit.cli.main import _parse
from policykit.cli.parser import build_parser
from tests.support.outside import FIXTURES, ROOT, program
from tests.support.surface import REFERENCE, commands

# What each guide's reader is told to expect, beside the exit statuses.
GUIDES = {
    "README.md": ["error[administrator]", "wrote build/stack/gcp/main.tf"],
    "docs/ci.md": ["maintenance: narrower", "maintenance: wider"],
    "docs/review.md": ["verify passed", "maintenance: no.", "error[unapproved-change]"],
    "docs/hook.md": ["deployed", "error[privileged-pod]", "intact: "],
    "docs/packaging.md": ["error[keep-queues]"],
    "docs/fleet.md": ["4 passed, 2 failed", "on `acme-wiki`"],
}
# These make and enter the environment that the tests already run in.
SET_UP = re.compile(r"^(make |\. \.venv/).*", re.MULTILINE)


def script(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    expecting = r"status=0; \1 || status=$?; test $status = \2"
    return re.sub(r"(?m)^(.*) # exit (\d).*", expecting, SET_UP.sub("", "".join(blocks)))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.parametrize("page", GUIDES)
def test_a_guide_works_as_written(page, tmp_path):
    (tmp_path / "fixtures").symlink_to(FIXTURES)
    text = script(page).replace("8080", str(free_port()))
    if "curl " in text:
        program("curl")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    transcript = tmp_path / "transcript"
    with transcript.open("w") as output:
        shell = subprocess.Popen(
            # Without `-e`'s exception for `a && b`, which would pass over a failing `a`.
            [program("bash"), "-ex", "-o", "pipefail", "-c", text.replace(" && ", "; ")],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "no_proxy": "127.0.0.1"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        status = shell.wait(300)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    lines = transcript.read_text().splitlines()
    assert status == 0, "\n".join(lines[-40:])
    printed = "\n".join(line for line in lines if not line.startswith("+"))
    assert [expected for expected in GUIDES[page] if expected not in printed] == []


def calls(code):
    """The arguments of each call of policykit in these lines of shell."""
    pattern = r"(?m)(?:^ *(?:\$ |exec )?|\| |\$\()policykit ([a-z].*?)(?:\)\"|$)"
    for line in re.findall(pattern, code.replace("\\\n", " ")):
        words = shlex.split(line, comments=True)
        yield list(takewhile(lambda word: word not in ("|", "||", ">", "&", "&&"), words))


def examples():
    pages = {*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("policykit/**/*.md")}
    for page in sorted(pages - {REFERENCE}):
        for code in re.findall(r"```\w*\n(.*?)```", page.read_text(), re.DOTALL):
            yield from ((page.name, words) for words in calls(code))
    for name, command in commands():
        yield from ((name, words) for words in calls(command.epilog))


def parses(words):
    try:
        _parse(build_parser(only=words[:1]), words)
    except SystemExit:
        return False
    return True


def test_every_example_parses():
    found = list(examples())
    assert len(found) > 150
    assert [(where, shlex.join(words)) for where, words in found if not parses(words)] == []
    assert not parses(["check", "app/", "--no-such-option"])


def test_every_command_and_option_that_prose_names_exists():
    options = {name: command._option_string_actions for name, command in commands()}
    unknown = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for span in re.findall(r"`(policykit [a-z][^`]*)`", page.read_text()):
            words = span.split()
            known = options.get(" ".join(words[:3]), options.get(" ".join(words[:2])))
            if known is None or any(word not in known for word in words if word.startswith("--")):
                unknown.append((page.name, span))
    assert unknown == []


def test_every_command_has_an_example_and_every_argument_a_help_text():
    assert [name for name, command in commands() if name not in command.epilog] == []
    actions = [(name, action) for name, command in commands() for action in command._actions]
    assert [(name, one.dest) for name, one in actions if not one.help] == []
