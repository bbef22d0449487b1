import enum
from functools import reduce

import pytest

from policykit.jobs.masking import named_secrets
from policykit.jobs.nesting import is_deeper, levels


@pytest.mark.parametrize("wrap", [lambda inner: [inner], lambda inner: {"key": inner}])
@pytest.mark.parametrize(("depth", "deeper"), [(9, False), (10, False), (11, True)])
def test_the_limit_is_exact(wrap, depth, deeper):
    assert is_deeper(reduce(lambda inner, _: wrap(inner), range(depth), "x"), 10) is deeper


def test_only_mappings_and_lists_are_entered():
    value = {"a": [enum.Enum("Colour", "RED").RED, {}, {"b": 1}], "c": "text"}
    assert list(levels(value)) == [[value], [value["a"]], [{"b": 1}]]
    assert not is_deeper(value, 100)


def test_a_secret_is_found_by_its_key_or_by_the_name_beside_it():
    pairs = [{"name": "API_TOKEN", "value": "two"}, {"name": "PORT", "value": "80"}]
    value = [{"db": {"password": "one", "user": "app"}, "env": pairs, "secret": {"id": "x"}}]
    assert sorted(named_secrets(value)) == ["one", "two"]
