"""Many installs: their inventory, their packages, and rollouts.

    fleet = Fleet(database, Principal(tenant="acme", owner="ana"))        # tables, model
    ids = [one.id for one in inventory.installs(fleet, selection)]
    release = releases.find(fleet, "audit@1.2.0")
    stacks.assign(fleet, ids, release.name, Assignment(release, fleet.principal.layer))
    rules = [releases.load(fleet, one.release).rules for one in stacks.stacks(fleet)[ids[0]]]

These functions confine the principal and log each change, so their callers need do neither.
`enrolment` adds and removes installs. Whoever moves a selection's baseline also calls
`defaults.set_default`, for the installs that join it later.
"""
