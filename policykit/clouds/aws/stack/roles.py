"""The app's roles, each with its toggle, policies and boundary."""

from collections.abc import Iterator, Mapping

from policykit.app.model import App
from policykit.app.roles import Role, RoleKind
from policykit.clouds.aws import layout
from policykit.clouds.aws.stack.names import role_stems, stems, workload_boundary_output
from policykit.clouds.aws.stack.values import Json, Values, arn_of, prose, ref
from policykit.core.document import Node
from policykit.core.template import Text, join

_MAP_OUTPUTS = {RoleKind.CUSTOM: "CustomRoleArns", RoleKind.BREAK_GLASS: "BreakGlassRoleArns"}


def roles_parts(app: App, values: Values, runner: Json) -> Iterator[Json]:
    """`runner` is the ARN of the one principal that the roles trust."""
    names = role_stems(app)
    attached = {role.id: layout.attachments(app, role) for role in app.roles}
    policy_names = stems(
        {key: key for role in app.roles for key in (_key(role, a) for a in attached[role.id])}
    )
    for role in app.roles:
        policies = {f"Policy{policy_names[_key(role, a)]}": a for a in attached[role.id]}
        yield _toggle(role, f"Enable{names[role.id]}")
        yield {"Resources": _resources(app, role, names[role.id], policies, values, runner)}
    yield {"Outputs": dict(_outputs(app, names, values))}


def trust(principal: Json) -> Json:
    statement = {"Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole"}
    return {"Version": "2012-10-17", "Statement": [statement]}


def _key(role: Role, attachment: layout.Attachment) -> str:
    """Tells policies apart: a managed one by its name, an inline one by its role's too."""
    name = str(attachment.name).replace("<install-id>", "ID")
    return name if attachment.arn else f"{role.id} {name}"


def _toggle(role: Role, name: str) -> Json:
    parameter = {
        "Type": "String",
        "Description": prose(f"Whether the runner may use role {role.id}: {role.description}"),
        "AllowedValues": ["true", "false"],
        "Default": "true" if role.enabled else "false",
    }
    return {
        "Parameters": {name: parameter},
        "Conditions": {name: {"Fn::Equals": [ref(name), "true"]}},
    }


def _resources(
    app: App,
    role: Role,
    stem: str,
    policies: Mapping[str, layout.Attachment],
    values: Values,
    runner: Json,
) -> Json:
    name, toggled = f"Role{stem}", {"Condition": f"Enable{stem}"}
    managed = [values.text(arn) for arn in layout.aws_managed_arns(role)]
    embedded = []
    beside: Json = {}
    for policy_id, policy in policies.items():
        if policy.arn:
            resource = _managed_policy(policy.name, policy.document, values)
            beside[policy_id] = resource if policy.policy.shared else toggled | resource
            managed.append(ref(policy_id))
        elif layout.denies(policy.document):
            # As a resource of its own, it would be deleted while the role still has its grants.
            embedded.append(_inline_policy(policy, values))
        else:
            properties = _inline_policy(policy, values) | {"Roles": [ref(name)]}
            beside[policy_id] = toggled | {"Type": "AWS::IAM::Policy", "Properties": properties}
    if boundary := layout.boundary_document(role):
        resource = _managed_policy(layout.boundary_name(role), boundary, values)
        beside[f"Boundary{stem}"] = toggled | resource
    properties = {
        "RoleName": values.text(role.name.value),
        "Description": prose(role.description),
        "AssumeRolePolicyDocument": trust({"AWS": runner}),
        "PermissionsBoundary": ref(f"Boundary{stem}") if boundary else None,
        "ManagedPolicyArns": managed,
        "Policies": embedded,
        "Tags": values.tags(layout.tags(app, role.name.value)),
    }
    given = {key: value for key, value in properties.items() if value}
    return {name: toggled | {"Type": "AWS::IAM::Role", "Properties": given}} | beside


def _inline_policy(policy: layout.Attachment, values: Values) -> Json:
    return {
        "PolicyName": values.text(policy.name),
        "PolicyDocument": values.document(policy.document),
    }


def _managed_policy(name: Text, document: Node, values: Values) -> Json:
    # It has no description: changing one replaces the policy, which a named policy does not allow.
    properties = {
        "ManagedPolicyName": values.text(name),
        "PolicyDocument": values.document(document),
    }
    return {"Type": "AWS::IAM::ManagedPolicy", "Properties": properties}


def _outputs(app: App, names: Mapping[str, str], values: Values) -> Iterator[tuple[str, Json]]:
    maps: dict[RoleKind, list[Text | Json]] = {kind: [] for kind in _MAP_OUTPUTS}
    for role in app.roles:
        toggle, arn = f"Enable{names[role.id]}", arn_of(f"Role{names[role.id]}")
        if role.kind in maps:
            key = join("," if maps[role.kind] else "", '"', role.name.value, '":"')
            maps[role.kind] += [key, {"Fn::If": [toggle, arn, ""]}, '"']
        else:
            yield f"{role.kind.capitalize()}IamRoleArn", {"Condition": toggle, "Value": arn}
        if layout.bounds_workloads(role):
            boundary = ref(f"Boundary{names[role.id]}")
            yield workload_boundary_output(app, role), {"Condition": toggle, "Value": boundary}
    for kind, entries in maps.items():
        value = values.concatenation(["{", *entries, "}"]) if entries else "{}"
        yield _MAP_OUTPUTS[kind], {"Value": value}
