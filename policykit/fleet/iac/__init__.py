"""Deploys a package's infrastructure into one install's account, with the tool its author chose.

with adapter_for(site) as adapter:
    deployment = deploy(adapter, gate_of_the_install)
"""

from policykit.fleet.iac.deployment import Deployment, deploy
from policykit.fleet.iac.factory import adapter_for
from policykit.fleet.iac.model import UNKNOWN, Adapter, Change, Site

__all__ = ["UNKNOWN", "Adapter", "Change", "Deployment", "Site", "adapter_for", "deploy"]
