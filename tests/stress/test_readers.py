"""What the fuzzer starts from, and one change to each."""

import json
from contextlib import suppress
from random import Random

import pytest

from stress.readers import READERS, read, with_odd_value


def damaged(text, chance):
    with suppress(json.JSONDecodeError):
        if chance.random() < 0.6:
            return json.dumps(with_odd_value(json.loads(text), chance))
    at = chance.randrange(len(text))
    return text[:at] + chance.choice(["", *text, *"é\0\r\\"]) + text[at + chance.randrange(4) :]


@pytest.mark.parametrize("reader", READERS, ids=lambda reader: reader.__name__)
def test_damaged_text_is_read_or_refused(reader):
    texts, chance = READERS[reader](), Random(0)
    accepted = {read(reader, damaged(chance.choice(texts), chance)) for _ in range(150)}
    assert accepted == {True, False}
