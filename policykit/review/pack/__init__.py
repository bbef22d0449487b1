"""The review pack: a report with its inputs, under one signed statement."""
