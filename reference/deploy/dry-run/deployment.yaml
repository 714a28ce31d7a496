# It shares no object with the controller, so applying it never turns eviction off.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: evictcheck-dry-run
  namespace: kube-system
  labels:
    app.kubernetes.io/name: evictcheck-dry-run
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: evictcheck-dry-run
  template:
    metadata:
      labels:
        app.kubernetes.io/name: evictcheck-dry-run
    spec:
      serviceAccountName: evictcheck-dry-run
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: evictcheck
          args: [controller, --dry-run, --log-format=text, --guard-address=]
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
