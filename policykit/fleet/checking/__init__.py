"""Proves many installs, sharing a proof between those that nothing in it can tell apart."""

from policykit.fleet.checking.results import Checked, FleetResult, Outcome
from policykit.fleet.checking.run import check_fleet, check_installs

__all__ = ["Checked", "FleetResult", "Outcome", "check_fleet", "check_installs"]
