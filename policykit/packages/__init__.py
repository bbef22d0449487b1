"""Rule packages as signed bundles: building, storing and loading them.

`directory.read_package` reads one, `building.build` tests, scans and signs it, and
`bundle.open_archive` opens the result. Its `rules` go in `Rules.loaded`, which checks, gates and
`events.EventRules` run.
"""
