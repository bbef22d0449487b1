"""Proves an install's live roles against the compiled ones."""
