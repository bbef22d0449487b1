"""The admission hook without its HTTP: workers, reloading, access, overrides and records."""
