"""What each role did, by the clouds' activity logs. `tally.read_activity` is the entry point."""
