"""Tightens an app's roles in its own files, and proves the result."""
