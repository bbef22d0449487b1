"""Moves installs to a package version in waves, and back.

`control` records what is asked for, and `steps` does it, one batch of installs at a time. Both
keep all they know in the fleet's database. `engine` has DBOS run the steps, and alone imports it.
"""
