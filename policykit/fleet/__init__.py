"""Many installs: their inventory, their packages, and rollouts."""
