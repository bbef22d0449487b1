import io
import sys

import pytest

from policykit.core.progress import progress


@pytest.mark.parametrize(
    ("terminal", "show", "drawn"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_a_bar_is_drawn_only_on_a_terminal(monkeypatch, capsys, terminal, show, drawn):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    with progress("Checking", 10, "install", show=show) as advance:
        advance(10)
    assert ("Checking" in stream.getvalue()) is drawn
    assert capsys.readouterr().out == ""
