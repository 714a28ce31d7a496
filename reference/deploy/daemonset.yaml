# One replica on each control plane node, as with kube-controller-manager. A
# Deployment's replicas on failed nodes would wait for this very controller to evict them.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: evictcheck-controller
  namespace: kube-system
  labels:
    app.kubernetes.io/name: evictcheck-controller
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: evictcheck-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: evictcheck-controller
    spec:
      serviceAccountName: evictcheck-controller
      priorityClassName: system-cluster-critical
      # Each node's scheduler reaches the guard on loopback, and nothing listens elsewhere.
      hostNetwork: true
      # The label's value is "" with kubeadm, and "true" with k3s.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
        - {operator: Exists, effect: NoExecute}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: evictcheck
          args:
            - controller
            - --leader-elect
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: 10291, path: /healthz}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: 10291, path: /readyz}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
