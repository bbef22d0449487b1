"""Boundaries for AWS roles, from the config alone."""
