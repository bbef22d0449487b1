# An ordinary team's rules for a workload, in Nuon's form.
package nuon

containers := input.review.object.spec.template.spec.containers

deny contains sprintf("%s is privileged", [container.name]) if {
	some container in containers
	container.securityContext.privileged
}

deny contains sprintf("%s may run as root", [container.name]) if {
	some container in containers
	not container.securityContext.runAsNonRoot
}

deny contains sprintf("%s has a floating tag", [container.name]) if {
	some container in containers
	endswith(container.image, ":latest")
}

warn contains sprintf("%s has no memory limit", [container.name]) if {
	some container in containers
	not container.resources.limits.memory
}
