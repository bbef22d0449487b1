# METADATA
# title: Databases have backups
# custom:
#   id: database-backups
package changes.database_backups

deny contains result if {
	some change in input.changes
	change.kind == "database"
	change.action != "delete"
	change.backups == false
	result := {"msg": sprintf("`%s` has no backups", [change.address]), "subject": change.address}
}
