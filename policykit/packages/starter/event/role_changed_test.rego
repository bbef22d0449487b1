package event.role_changed_test

import data.event.role_changed

test_a_changed_role_asks_for_a_check if {
	count(role_changed.check_drift) == 1 with input as {"event": {"type": "com.example.role.changed"}}
}

test_another_event_does_not if {
	count(role_changed.check_drift) == 0 with input as {"event": {"type": "com.example.login"}}
}
