package changes.database_backups_test

import data.changes.database_backups

database(backups) := {"changes": [{"address": "db", "kind": "database", "action": "create", "backups": backups}]}

test_a_database_without_backups_is_denied if {
	count(database_backups.deny) == 1 with input as database(false)
}

test_a_database_with_backups_passes if {
	count(database_backups.deny) == 0 with input as database(true)
}
