"""A customer's approval of a pack, and what it holds later releases to."""
