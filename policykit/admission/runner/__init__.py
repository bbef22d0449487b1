"""The runner's side of the gate: asking the hook, and running what was allowed."""
