# With --now 2026-01-02T12:00:00Z. Right: web-1 is named. Its node has been silent for two hours with no NoExecute taint.
apiVersion: v1
kind: Node
metadata: {name: n1}
spec:
  taints:
  - {key: node.kubernetes.io/unreachable, effect: NoSchedule, timeAdded: '2026-01-02T10:00:00Z'}
status:
  conditions:
  - {type: Ready, status: Unknown, lastTransitionTime: '2026-01-02T10:00:00Z'}
---
apiVersion: v1
kind: Pod
metadata: {name: web-1, namespace: x, creationTimestamp: '2026-01-02T09:00:00Z'}
spec:
  containers:
  - {name: c, image: example.test/app}
  nodeName: n1
  tolerations:
  - {operator: Exists, key: node.kubernetes.io/not-ready, effect: NoExecute, tolerationSeconds: 300}
  - {operator: Exists, key: node.kubernetes.io/unreachable, effect: NoExecute, tolerationSeconds: 300}
status: {phase: Running}
