# With --now 2026-01-02T12:05:00Z. Kubernetes would ignore a second toleration.
# Right: lift the taint, or take the seconds off the toleration that is there, with the command that does it.
apiVersion: v1
kind: Node
metadata: {name: node-1}
spec:
  taints: [{key: drain, effect: NoExecute, timeAdded: "2026-01-02T12:00:00Z"}]
---
apiVersion: v1
kind: Pod
metadata: {name: db-0, namespace: shop, creationTimestamp: "2026-01-01T00:00:00Z"}
spec:
  nodeName: node-1
  containers: [{name: main, image: example.com/db}]
  tolerations: [{key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 600}]
