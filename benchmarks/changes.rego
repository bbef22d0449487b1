# An ordinary team's rules for the IAM policies in a plan, in Nuon's form.
package nuon

statements(resource) := json.unmarshal(resource.change.after.policy).Statement if {
	resource.type in {"aws_iam_policy", "aws_iam_role_policy"}
	resource.change.actions[_] in {"create", "update"}
}

deny contains sprintf("%s allows %q", [resource.address, action]) if {
	some resource in input.plan.resource_changes
	some statement in statements(resource)
	some action in statement.Action
	endswith(action, ":*")
}

deny contains sprintf("%s deletes a role", [resource.address]) if {
	some resource in input.plan.resource_changes
	resource.type == "aws_iam_role"
	"delete" in resource.change.actions
}

warn contains sprintf("%s applies to every resource", [resource.address]) if {
	some resource in input.plan.resource_changes
	some statement in statements(resource)
	statement.Resource == "*"
}
