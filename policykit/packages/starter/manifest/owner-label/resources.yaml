apiVersion: v1
kind: Namespace
metadata:
  name: owned
  labels: {owner: payments}
---
apiVersion: v1
kind: Namespace
metadata:
  name: orphan
