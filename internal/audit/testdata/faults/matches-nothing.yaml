# The taint has no value, so this matches nothing, yet it turns the 300 s default off: the pod goes at once.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
      - {name: c, image: i}
      tolerations:
      - {key: node.kubernetes.io/unreachable, operator: Equal, value: 'true', effect: NoExecute, tolerationSeconds: 600}
    metadata:
      labels: {app: web}
  selector:
    matchLabels: {app: web}
