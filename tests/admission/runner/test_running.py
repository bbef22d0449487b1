"""`admit … -- COMMAND`."""

import json
import os
import signal
import subprocess
import sys

import pytest

import policykit
from policykit.admission.gate import Gate
from policykit.admission.runner.process import run_command
from policykit.admission.wire import digest
from tests.support.cli import run
from tests.support.jobs import LEDGER, write
from tests.support.outside import program

HARMLESS = {"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "hunter22"}}
ALLOW = 'package nuon\ndeny contains "no" if input.forbidden'
ONE_INTERRUPT = """import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [2]); print(flush=True)
signal.sigwait([2]); exit(10 if signal.sigtimedwait([2], 0.2) else 9)"""
NO_BAD_INPUT = """package nuon
deny contains "a bad input" if input.plan.resource_changes[_].change.after.input == "bad"
"""


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "job.json", HARMLESS)
    write(tmp_path, "allow.rego", ALLOW)


def admit(*words):
    return run("admit", "job.json", "--rules", "allow.rego", *words)


def started(*words, through=()):
    command = [sys.executable, "-m", "policykit", "admit", "--rules", "allow.rego", *words]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([*through, *command], **pipes, start_new_session=True)


def records():
    return [json.loads(line) for line in run("log", "export", "--log", "log.db").out.splitlines()]


def test_the_command_has_its_own_words_streams_and_status(capfd, monkeypatch):
    monkeypatch.setenv("POLICYKIT_TOKEN", "hunter22")
    script = 'echo "$@" $POLICYKIT_TOKEN; echo oh >&2; exit 7'
    result = admit("--", "sh", "-c", script, "sh", "--format", "--", "a  b", "job.json")
    assert (result.status, result.out) == (7, "")
    assert result.err.startswith("allow")
    assert "note:" not in result.err
    assert capfd.readouterr() == ("--format -- a  b job.json\n", "oh\n")


def test_json_has_standard_output_to_itself(capfd):
    result = admit("--format", "json", "--", "echo", "printed")
    assert result.json["decision"] == "allow"
    assert capfd.readouterr() == ("", "printed\n")
    assert "the command does not name job.json" in result.err


def test_a_denied_job_runs_nothing(tmp_path):
    write(tmp_path, "allow.rego", 'package nuon\ndeny contains "no"')
    assert admit("--log", "log.db", "--", "touch", "ran").status == 1
    assert not (tmp_path / "ran").exists()
    assert [record["decision"] for record in records()] == ["deny"]


def test_nor_does_one_that_cannot_be_logged(tmp_path):
    assert admit("--log", "job.json", "--", "touch", "ran").status == 2
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("removed", [False, True])
def test_nor_one_whose_file_changes_after_the_decision(tmp_path, monkeypatch, removed):
    decide = Gate.decide

    def then_swap(*arguments):
        path = write(tmp_path, "job.json", {**HARMLESS, "kind": "Pod"})
        if removed:
            path.unlink()
        return decide(*arguments)

    monkeypatch.setattr(Gate, "decide", then_swap)
    result = admit("--log", "log.db", "--", "touch", "ran")
    assert result.status == 2
    assert "changed after it was judged" in result.err
    assert not (tmp_path / "ran").exists()
    _, finished = records()
    assert (finished["exit_status"], finished["not_run"]) == (2, "artifact_changed")
    assert "not run: the artifact changed" in run("log", "show", "--log", "log.db").out


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("{} -- true", 2),
        ("job.json --artifact {} -- true", 2),
        ("{} --artifact job.json -- true", 0),
        ("job.json --artifact {}", 0),
    ],
)
def test_a_pipe_is_no_artifact_for_a_command(tmp_path, words, status):
    source, sink = os.pipe()
    os.write(sink, json.dumps(HARMLESS).encode()), os.close(sink)
    words = words.format(f"/dev/fd/{source}").split()
    result = run("admit", "--rules", "allow.rego", "--log", "log.db", *words)
    os.close(source)
    assert result.status == status
    assert ("is a pipe" in result.err) == (status == 2) != (tmp_path / "log.db").exists()


@pytest.mark.parametrize(
    ("command", "status"),
    [([], 2), (["no-such-program"], 127), (["./job.json"], 126), (["sh", "-c", "kill $$"], 143)],
)
def test_statuses_are_those_of_a_shell(command, status):
    assert admit("--", *command).status == status


@pytest.mark.parametrize(("keep", "text"), [([], None), (["--keep-output"], "it is (sensitive)\n")])
def test_the_log_has_the_artifact_status_and_output(tmp_path, keep, text):
    assert (
        admit("--log", "log.db", *keep, "--", "sh", "-c", "echo it is hunter22; exit 3").status == 3
    )
    decided, finished = records()
    assert (
        decided["artifact"] == finished["artifact"] == digest((tmp_path / "job.json").read_bytes())
    )
    assert (finished["exit_status"], finished["output"]) == (3, text)
    assert finished["output_digest"] == digest(b"it is hunter22\n")
    assert finished["output_bytes"] == len(b"it is hunter22\n")
    assert run("log", "verify", "--log", "log.db").status == 0


def test_every_run_of_one_id_has_a_result():
    for script in ("true", "true", "head -c 300000 /dev/zero; exit 3"):
        assert "warning" not in admit("--log", "log.db", "--id", "a", "--", "sh", "-c", script).err
    ends = [(one["exit_status"], one["output_bytes"]) for one in records()[1:]]
    assert ends == [(0, 0), (0, 0), (3, 300_000)]
    assert run("log", "verify", "--log", "log.db").status == 0


def test_kept_output_has_no_secret_of_the_environment_nor_a_part_of_one(tmp_path, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "swordfish")
    key = "-----BEGIN KEY-----\n" + "k" * 5000 + "\n-----END KEY-----"
    write(tmp_path, "job.json", {**HARMLESS, "stringData": {"key": key}})
    # The tail is cut inside the key, and masking leaves less than is kept.
    write(tmp_path, "printed", key.replace("\n", "\n  ") * 40 + " swordfish")
    assert admit("--log", "log.db", "--keep-output", "--", "cat", "printed").status == 0
    assert "kkkk" not in records()[1]["output"]
    assert "swordfish" not in records()[1]["output"]


def test_an_id_is_not_taken_for_other_content(tmp_path):
    assert [admit("--log", "log.db", "--id", "a").status for _ in range(2)] == [0, 0]
    write(tmp_path, "job.json", {**HARMLESS, "kind": "ConfigMap"})
    assert admit("--log", "log.db", "--id", "a").status == 2
    assert len(records()) == 1


def test_a_digest_in_the_job_must_be_that_of_the_artifact(tmp_path):
    content = write(tmp_path, "secret.json", HARMLESS).read_bytes()
    for stated, status in ((content, 0), (content + b" ", 2)):
        write(tmp_path, "job.json", {"payload": HARMLESS, "artifact_digest": digest(stated)})
        assert admit("--artifact", "secret.json", "--", "true").status == status


def test_a_process_left_behind_does_not_hold_up_the_result(capfd):
    assert admit("--", "sh", "-c", "sleep 600 & echo $!").status == 0
    os.kill(int(capfd.readouterr().out), signal.SIGKILL)


def test_as_a_post_renderer_it_passes_on_the_very_bytes():
    rendered = b"\xef\xbb\xbf# Source: a\r\napiVersion: v1\r\nkind: Secret\r\n"
    with started("-", "--", "cat") as process:
        assert process.communicate(rendered)[0] == rendered
    assert process.returncode == 0


def test_a_signal_reaches_the_command_once_and_the_result_is_logged():
    with started(
        "job.json", "--log", "log.db", "--", sys.executable, "-c", ONE_INTERRUPT
    ) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
    assert process.returncode == records()[1]["exit_status"] == 9


def test_so_does_an_interrupt_typed_at_a_terminal():
    keyboard, terminal = os.openpty()
    # A session's leader takes the first terminal that it opens.
    opened = ["sh", "-c", f'exec "$@" <{os.ttyname(terminal)}', "sh"]
    words = ["job.json", "--log", "log.db", "--", sys.executable, "-c", ONE_INTERRUPT]
    with started(*words, through=opened) as process:
        process.stdout.readline()
        os.write(keyboard, b"\x03")
    os.close(keyboard), os.close(terminal)
    assert process.returncode == records()[1]["exit_status"] == 9


def test_a_full_pipe_that_does_not_block_loses_no_output():
    source, sink = os.pipe()
    os.set_blocking(sink, False)
    with subprocess.Popen(["wc", "-c"], stdin=source, stdout=subprocess.PIPE) as counter:
        run_command(["head", "-c", "5000000", "/dev/zero"], stdout=sink)
        os.close(source), os.close(sink)
        assert int(counter.stdout.read()) == 5_000_000


def test_an_action_may_run_terraform_itself(tmp_path):
    script = "echo terraform apply -auto-approve"
    write(tmp_path, "job.json", {"name": "a", "steps": [{"command": script}]})
    assert admit("--", "sh", "-c", script).status == 0
    assert admit("--", "sh", "-c", f"set -e; {script}").status == 0
    assert admit("--", *script.split()).status == 0


def test_but_its_command_may_run_no_other_apply(tmp_path):
    script = "echo terraform apply -auto-approve"
    write(tmp_path, "job.json", {"name": "a", "steps": [{"command": script}]})
    assert admit("--", "sh", "-c", f"{script}; echo terraform destroy").status == 2
    assert admit("--", "sh", "-c", f"{script} -destroy").status == 2
    assert admit("--", "echo", "terraform", "destroy").status == 2


def test_a_script_must_be_the_reviewed_one(tmp_path):
    [backup] = (one for one in policykit.load(LEDGER).actions if one.name == "backup")
    words = ["--app", LEDGER, "--component", "backup", "--", "true", "backup.sh"]
    for more, status in (("", 0), ("\ncat /etc/passwd", 1)):
        write(tmp_path, "backup.sh", backup.steps[0].script.source.text + more)
        assert run("admit", "backup.sh", *words).status == status


def test_a_script_must_be_one_of_the_jobs(tmp_path):
    write(tmp_path, "job.json", {"name": "a", "steps": [{"script": "echo a"}]})
    for text, status in (("echo a\n", 0), ("echo b\n", 2)):
        write(tmp_path, "step", text)
        assert admit("--artifact", "step", "--", "sh", "step").status == status


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Has the plans `good` and `bad`, and `good.json`."""
    home, terraform = tmp_path_factory.mktemp("terraform"), program("terraform")
    write(home, "main.tf", 'variable "a" {}\nresource "terraform_data" "a" { input = var.a }\n')
    for name in ("good", "bad"):
        words = [terraform, "plan", f"-var=a={name}", f"-out={name}"]
        subprocess.run(words, cwd=home, check=True, capture_output=True)
    shown = subprocess.check_output([terraform, "show", "-json", "good"], cwd=home, text=True)
    write(home, "good.json", shown)
    write(home, "own.rego", NO_BAD_INPUT)
    return home


def apply(home, file, *words, options=(), through=()):
    given = [home / file, "--rules", home / "own.rego", "--log", "log.db", *options]
    return run("admit", *given, "--", *through, "terraform", f"-chdir={home}", *words)


@pytest.mark.parametrize(
    ("file", "words", "why"),
    [
        ("bad", ["apply", "bad"], "a bad input"),
        ("good.json", ["apply", "bad"], "does not describe"),
        ("good", ["apply", "-lock-timeout", "1s", "bad"], "does not describe"),
        ("good", ["apply", "-auto-approve", "-var", "a=bad"], "a plan of its own"),
        ("good", ["destroy", "-auto-approve"], "a plan of its own"),
    ],
)
def test_only_the_plan_that_was_allowed_is_applied(home, file, words, why):
    result = apply(home, file, *words)
    assert result.status
    assert why in result.err
    assert not (home / "terraform.tfstate").exists()


def test_a_wrapper_does_not_hide_the_plan(home):
    result = apply(home, "good.json", "apply", "bad", through=["env", "TF_IN_AUTOMATION=1"])
    assert "does not describe" in result.err


@pytest.mark.parametrize(
    ("through", "script"),
    [
        ("bash -ce", "{} -auto-approve -var a=bad"),
        ("bash -cx", "{} bad"),
        ("bash -c -e", "{} bad"),
        ("sh -c --", "{} bad"),
        ("env -S", "{} bad"),
        ("sh -c", 'echo "$({} bad)" > plan.log'),
        ("sh -c", '{0} good && echo "$({0} -auto-approve -var a=bad)"'),
    ],
)
def test_nor_does_a_shell(tmp_path, home, through, script):
    script = script.format(f"terraform -chdir={home} apply -state={tmp_path}/state")
    words = [home / "good.json", "--rules", home / "own.rego", "--", *through.split(), script]
    assert run("admit", *words).status == 2
    assert not (tmp_path / "state").exists()


def test_the_artifact_must_be_the_plan_in_the_command(home):
    result = apply(home, "good.json", "apply", "bad", options=["--artifact", home / "good"])
    assert "the command applies" in result.err


@pytest.mark.parametrize("file", ["good", "good.json"])
def test_an_allowed_plan_is_applied(tmp_path, home, file):
    state = tmp_path / "state"
    assert apply(home, file, "apply", f"-state={state}", "good").status == 0
    assert '"good"' in state.read_text()
    assert {record["artifact"] for record in records()} == {digest((home / "good").read_bytes())}
