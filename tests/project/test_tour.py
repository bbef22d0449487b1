"""Every command, one after another in one directory, prints JSON of its published schema."""

import shlex

import jsonschema

from tests.support.cli import run, run_json
from tests.support.hook import certificates
from tests.support.outside import FIXTURES

TOUR = """
files 0 init app
keygen 0 keygen own.key
harden 0 harden fixtures/apps/wiki --out wiki
report 0 report fixtures/apps/ledger --out pack --key own.key
verify 0 verify pack --key own.pub
approve 0 approve pack --key own.key
drift 0 drift fixtures/apps/ledger --export fixtures/drift/ledger.json
admit 0 admit fixtures/plans/aws-sound.json --log policykit-log.db
token-create 0 token create runner
token 0 token list
override 0 override create --install a --rule b --person c --reason d --expires 1h
log-show 0 log show
log-checkpoint 0 log checkpoint --key own.key
log-verify 0 log verify --key own.pub
webhook 0 webhook --image example.com/policykit:1 --ca-file ca.crt
files 0 package init own
package-build 0 package build own --key own.key --no-checkov
package-push 0 package push own-0.1.0.tar.gz --registry registry
packages 0 package pull own@0.1.0 --registry registry --trust own.pub
fleet-import 0 fleet import fixtures/fleet/installs.csv
fleet-list 0 fleet list
fleet-trust 0 fleet trust own.pub
packages 0 fleet add-package own-0.1.0.tar.gz
fleet-check 1 fleet check
fleet-drift 1 fleet drift --exports . --where environment=staging
fleet-rollout-dry-run 0 fleet rollout own@0.1.0 --dry-run --accept-findings --where id=acme-staging
fleet-rollout 0 fleet rollout own@0.1.0 --accept-findings --where id=acme-staging
fleet-rollout-list 0 fleet rollout list
explain 0 explain secret-read
catalog 0 catalog
"""


def test_each_command_prints_what_its_schema_says(tmp_path, monkeypatch):
    (tmp_path / "fixtures").symlink_to(FIXTURES)
    certificates(tmp_path)
    monkeypatch.chdir(tmp_path)
    definitions = run("schema", "output").json["$defs"]
    for name, status, *words in map(shlex.split, TOUR.strip().splitlines()):
        result = run_json(*words)
        assert result.status == int(status), (words, result.err)
        jsonschema.validate(result.json, {"$defs": definitions, "$ref": f"#/$defs/{name}"})
