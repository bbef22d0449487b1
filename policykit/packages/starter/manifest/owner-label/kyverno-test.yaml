apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: owner-label
policies: [policy.yaml]
resources: [resources.yaml]
results:
  - {policy: owner-label, rule: namespace-has-owner, kind: Namespace, resources: [owned], result: pass}
  - {policy: owner-label, rule: namespace-has-owner, kind: Namespace, resources: [orphan], result: fail}
