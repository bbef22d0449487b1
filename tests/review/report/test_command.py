import json
import os
import shutil
import subprocess
import sys

from tests.support.apps import role_toml
from tests.support.cli import run, run_json
from tests.support.outside import FIXTURES
from tests.support.sample import sample_app

BROKEN_NEVER = {
    "permissions/maintenance.toml": role_toml(
        "maintenance",
        'never = ["read-data"]\n[[grants]]\non = "object-storage"\naccess = ["read"]\n',
    )
}


def report(app, out, *words):
    assert run("report", app, "--out", out, *words).status == 0
    return (out / "report.html").read_text()


def test_the_same_app_gives_the_same_bytes_anywhere(tmp_path):
    packs = []
    for seed, zone in (("1", "UTC"), ("2", "Asia/Tokyo")):
        app = shutil.copytree(FIXTURES / "apps/ticketing", tmp_path / seed / f"app é {seed}")
        out = tmp_path / seed / "out"
        command = [sys.executable, "-m", "policykit", "report", app, "--out", out, "--pdf"]
        settings = os.environ | {"PYTHONHASHSEED": seed, "TZ": zone}
        subprocess.run([*command, "--date", "2030-01-02"], env=settings, check=True)
        packs.append({path.relative_to(out): path.read_bytes() for path in out.rglob("*.*")})
    assert packs[0] == packs[1]
    assert not any(str(tmp_path).encode() in content for content in packs[0].values())


def test_a_broken_never_gives_a_report_but_no_stack(tmp_path):
    app = sample_app(tmp_path / "app", files=BROKEN_NEVER)
    assert run("report", app, "--out", tmp_path / "out").status == 1
    assert "No stack was written" in (tmp_path / "out/report.html").read_text()
    compiled = run_json("compile", app, "--out", tmp_path / "out")
    assert (compiled.status, compiled.json["files"]) == (1, [])
    assert not (tmp_path / "out/aws").exists()


def test_an_output_path_that_is_a_file_is_an_error(tmp_path):
    (tmp_path / "out").write_text("mine")
    result = run("report", sample_app(tmp_path / "app"), "--out", tmp_path / "out")
    assert (result.status, (tmp_path / "out").read_text()) == (2, "mine")
    assert "cannot write to" in result.err


def test_an_earlier_stack_is_removed_and_other_files_stay(tmp_path):
    out = tmp_path / "out"
    report(FIXTURES / "apps/ledger-gcp", out)
    (out / "gcp/terraform.tfstate").write_text("mine")
    report(sample_app(tmp_path / "app"), out)
    assert [path.name for path in (out / "gcp").iterdir()] == ["terraform.tfstate"]
    assert run("report", sample_app(tmp_path / "app", files=BROKEN_NEVER), "--out", out).status == 1
    assert not (out / "aws/stack.yaml").exists()


def test_with_roles_alone_a_no_leaves_out_the_runner(tmp_path):
    app, out = sample_app(tmp_path / "app"), tmp_path / "out"
    assert "own rights are not known" not in report(app, out)
    assert "own rights are not known" in report(app, out, "--roles-only")
    runner = json.loads((out / "report.json").read_text())["apps"][0]["runner"]
    reason = runner["ordinary-day"]["capabilities"]["admin"]["reason"]
    assert reason.count("leaves out the runner's") == 1
