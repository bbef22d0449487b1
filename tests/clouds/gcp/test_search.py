"""The prover against enumeration, on random conditions."""

from collections import Counter

import pytest

from policykit.app.install import Install
from policykit.clouds.gcp.bindings import identity
from policykit.clouds.gcp.conditions import GRANTS_KEY
from policykit.clouds.gcp.search import Search
from policykit.clouds.gcp.targets import Target
from stress import gcp
from tests.support.gcp import grant

SET_POLICY = "resourcemanager.projects.setIamPolicy"


def test_a_no_has_no_counterexample_and_most_searches_are_decided():
    counts = sum(map(gcp.trial, range(450)), Counter())
    assert min(counts["yes"], counts["no"]) > 100
    assert counts["undecided"] < 50


def granting(*roles):
    return f"api.getAttribute({GRANTS_KEY!r}, []).hasOnly({[*roles]})"


def test_a_limit_on_granted_roles_is_compared_as_a_set():
    def escapes(condition):
        role = identity("role", [grant(SET_POLICY, when=condition)])
        return Search(Install(), role).find(SET_POLICY)

    assert (
        escapes(f"{granting('a', 'b')} && {granting('a')} && !{granting('a', 'c')}").reply == "no"
    )
    assert (
        escapes(f"{granting('a', 'b')} && {granting('a', 'c')} && !{granting('a')}").reply == "no"
    )
    strong = ("roles/owner", "roles/iam.securityAdmin", "roles/resourcemanager.projectIamAdmin")
    (request,) = escapes(f"!{granting(*strong)}").witness
    assert set(request.context[GRANTS_KEY]).isdisjoint(strong)


@pytest.mark.parametrize(
    ("permission", "resource", "name"),
    [
        ("pubsub.topics.delete", "*", "projects/ours/topics/example"),
        ("resourcemanager.projects.get", "*", "projects/ours"),
        ("pubsub.topics.delete", "projects/*/topics/?-*", "projects/ours/topics/x-example"),
        ("pubsub.topics.delete", "projects/theirs/topics/*", "projects/theirs/topics/example"),
    ],
)
def test_a_refused_request_is_shown_with_a_whole_name(permission, resource, name):
    search = Search(Install(account_id="ours"), denied=identity("role", []))
    (request,) = search.find(permission, Target(resource)).witness
    assert (request.action, request.resource) == (permission, name)


def test_a_doubt_about_one_permission_does_not_hide_a_witness_for_a_later_one():
    unsure = grant("pubsub.topics.get", "pubsub.topics.list", when="unmodelled()")
    search = Search(Install(), identity("role", [unsure, grant("pubsub.topics.delete")]))
    assert search.find_any(f"pubsub.topics.{v}" for v in ("get", "list", "delete")).reply == "yes"
