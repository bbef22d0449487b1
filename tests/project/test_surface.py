from tests.support.surface import PINNED, REFERENCE, reference, surface


def test_no_released_name_argument_flag_route_or_key_is_gone():
    assert sorted({*PINNED.read_text().splitlines()} - surface()) == []


def test_what_is_new_is_pinned_and_in_the_reference():
    assert sorted(surface() - {*PINNED.read_text().splitlines()}) == [], "run `make docs`"
    assert REFERENCE.read_text() == reference(), "run `make docs`"
