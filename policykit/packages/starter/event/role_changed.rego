# METADATA
# title: A change to a role starts a drift check
# custom:
#   id: role-changed
package event.role_changed

check_drift contains "a role was changed" if input.event.type == "com.example.role.changed"
