# No taint has these keys any more, so the pod waits the default 300 s, not 10.
apiVersion: apps/v1
kind: Deployment
metadata: {name: legacy, namespace: x}
spec:
  selector:
    matchLabels: {app: legacy}
  template:
    metadata:
      labels: {app: legacy}
    spec:
      containers:
      - {name: c, image: example.test/app}
      tolerations:
      - {operator: Exists, key: node.alpha.kubernetes.io/notReady, effect: NoExecute, tolerationSeconds: 10}
      - {operator: Exists, key: node.alpha.kubernetes.io/unreachable, effect: NoExecute, tolerationSeconds: 10}
