"""What the admission hook takes from a fleet: rules by install, tenants, and rules on events."""
