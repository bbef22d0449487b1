from pkgutil import iter_modules

import policykit
from tests.support.surface import PINNED, REFERENCE, reference, surface


def test_no_released_name_argument_flag_route_or_key_is_gone():
    assert sorted({*PINNED.read_text().splitlines()} - surface()) == []


def test_what_is_new_is_pinned_and_in_the_reference():
    assert sorted(surface() - {*PINNED.read_text().splitlines()}) == [], "run `make docs`"
    assert REFERENCE.read_text() == reference(), "run `make docs`"


def test_no_public_name_is_hidden_by_a_module_of_that_name():
    assert {module.name for module in iter_modules(policykit.__path__)}.isdisjoint(
        policykit.__all__
    )
