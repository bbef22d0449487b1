from policykit.api.hardening import harden
from tests.support.activity import ID, allowed, audit, hardened, said, written_role
from tests.support.apps import write_app
from tests.support.outside import FIXTURES

OWNER = '[[policies]]\ngcp_predefined_role = "roles/owner"\n'
BUCKET = f"projects/_/buckets/{ID}-exports-4f9a"


def app(tmp_path, body=OWNER):
    return write_app(tmp_path / "app", cloud="gcp", maintenance=body)


def permissions(result):
    return {name.value for policy in written_role(result).policies for name in policy.permissions}


def test_without_evidence_it_says_what_to_collect(tmp_path):
    result = harden(app(tmp_path))
    assert not result.files
    assert "gcloud logging read" in said(result)


def test_an_owner_becomes_custom_roles_held_to_the_install(tmp_path):
    records = [
        audit("storage.buckets.update", BUCKET),
        audit("storage.objects.get", f"{BUCKET}/objects/a", log="data_access"),
        audit("compute.networks.create"),
        audit("resourcemanager.projects.list"),
    ]
    result = hardened(app(tmp_path), records)
    assert all(p.reason and not p.predefined_role for p in written_role(result).policies)
    assert allowed(result, "storage.objects.get", f"gs://{ID}-exports-0000")
    assert not allowed(result, "storage.objects.get", "gs://payroll")
    assert {"compute.networks.get", "compute.globalOperations.get"} <= permissions(result)
    assert {"storage.buckets.get", "resourcemanager.projects.list"}.isdisjoint(permissions(result))
    assert ID not in result.patch


def test_a_bindings_condition_is_kept_and_unused_grants_are_named(tmp_path):
    test = 'resource.name.endsWith("-a")'
    body = f"""
        [[policies]]
        gcp_permissions = ["storage.buckets.delete", "storage.buckets.update"]
        gcp_condition = '{test}'
        [[policies]]
        gcp_predefined_role = "roles/dns.admin"
        [[policies]]
        name = "queues"
        gcp_permissions = ["pubsub.topics.delete", "pubsub.topics.publish", "pubsub.topics.get"]
    """
    result = hardened(app(tmp_path, body), [audit("storage.buckets.delete", BUCKET)])
    conditions = [p.condition and p.condition.value for p in written_role(result).policies]
    assert conditions == [None, test]
    assert {"pubsub.topics.publish", "pubsub.topics.get"} <= permissions(result)
    assert "`roles/dns.admin`, never used" in said(result)
    assert "`pubsub.topics.delete`, never used" in said(result)


def test_what_never_took_away_is_not_given_back(tmp_path):
    body = 'never = ["escalate"]\n' + OWNER.replace("owner", "compute.admin")
    records = [audit("compute.instances.setMetadata"), audit("compute.networks.create")]
    result = hardened(app(tmp_path, body), records)
    assert "compute.instances.setMetadata" not in permissions(result)
    assert "lacks `compute.instances.setMetadata`" in said(result)


def test_plans_and_logs_add_up(tmp_path):
    plans = [FIXTURES / "plans/gcp-sound.json"]
    result = hardened(app(tmp_path), [audit("dns.changes.create")], plans=plans)
    assert {"storage.buckets.create", "dns.changes.create"} <= permissions(result)


def test_a_doubt_about_what_is_lost_does_not_stop_an_edit(tmp_path):
    body = OWNER.replace("owner", "storage.admin") + "gcp_condition = 'resource.name != \"a\"'"
    result = hardened(app(tmp_path, body), [audit("storage.buckets.delete", BUCKET)])
    assert "storage.buckets.delete" in permissions(result)
    assert "storage.buckets.setIamPolicy" not in permissions(result)
    assert not result.diff.grew
