# Each replacement may land on n1 again, and is evicted after 300 s, without end.
apiVersion: v1
kind: Node
metadata: {name: n1}
spec:
  taints:
  - {key: dedicated, value: db, effect: NoExecute}
status:
  conditions:
  - {type: Ready, status: 'True', lastTransitionTime: '2026-01-02T10:00:00Z'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: provisioner, namespace: x}
spec:
  selector:
    matchLabels: {app: provisioner}
  template:
    metadata:
      labels: {app: provisioner}
    spec:
      containers:
      - {name: c, image: example.test/app}
      tolerations:
      - {operator: Exists, effect: NoExecute, tolerationSeconds: 300}
