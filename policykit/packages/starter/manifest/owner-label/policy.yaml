apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: owner-label
spec:
  rules:
    - name: namespace-has-owner
      match:
        any:
          - resources:
              kinds: [Namespace]
      validate:
        failureAction: Audit
        message: a namespace needs an `owner` label
        pattern:
          metadata:
            labels:
              owner: "?*"
