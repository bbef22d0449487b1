"""Tries to break the provers, rule engines and parsers. The tests run the first few seeds."""
