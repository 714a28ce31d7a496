# A running pod of an ordinary web service with one sidecar.
metadata:
  namespace: shop
  labels:
    app.kubernetes.io/name: checkout
    app.kubernetes.io/instance: checkout-production
    app.kubernetes.io/version: 1.42.0
    app.kubernetes.io/part-of: shop
    pod-template-hash: 7d9f8c6b5d
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "9090"
    checksum/config: 3f6c1b0e9a7d4c25b8e1f0a2d3c4b5a69788796a5b4c3d2e1f0a9b8c7d6e5f40
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: checkout-7d9f8c6b5d, uid: 5b1c7e52-93a4-4d0f-8a67-2c9e41d0b7f3, controller: true}
spec:
  serviceAccountName: checkout
  securityContext: {runAsNonRoot: true, fsGroup: 2000}
  containers:
    - name: checkout
      image: registry.example/shop/checkout:1.42.0
      args: [--config=/etc/checkout/config.yaml, --listen=:8080]
      ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
      env:
        - {name: LOG_LEVEL, value: info}
        - {name: DATABASE_HOST, value: orders.shop.svc}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: DATABASE_PASSWORD, valueFrom: {secretKeyRef: {name: orders, key: password}}}
      resources:
        requests: {cpu: 100m, memory: 256Mi}
        limits: {memory: 512Mi}
      readinessProbe: {httpGet: {path: /ready, port: http}}
      livenessProbe: {httpGet: {path: /live, port: http}}
      volumeMounts:
        - {name: config, mountPath: /etc/checkout}
        - {name: kube-api-access, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
    - name: logs
      image: registry.example/platform/log-shipper:3.1.4
      resources:
        requests: {cpu: 10m, memory: 32Mi}
  volumes:
    - {name: config, configMap: {name: checkout}}
    - name: kube-api-access
      projected:
        sources:
          - serviceAccountToken: {path: token, expirationSeconds: 3607}
          - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
status:
  phase: Running
  qosClass: Burstable
  hostIP: 192.0.2.10
  podIP: 198.51.100.20
  conditions:
    - {type: Initialized, status: "True"}
    - {type: Ready, status: "True"}
    - {type: ContainersReady, status: "True"}
    - {type: PodScheduled, status: "True"}
  containerStatuses:
    - name: checkout
      ready: true
      started: true
      state: {running: {startedAt: "2026-01-05T09:00:00Z"}}
      image: registry.example/shop/checkout:1.42.0
      imageID: registry.example/shop/checkout@sha256:9c1d2e3f4a5b6c7d8e9f0a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d4e5f
      containerID: containerd://0f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a69788796a5b4c3d2e1f0
    - name: logs
      ready: true
      started: true
      state: {running: {startedAt: "2026-01-05T09:00:00Z"}}
      image: registry.example/platform/log-shipper:3.1.4
      imageID: registry.example/platform/log-shipper@sha256:5f4e3d2c1b0a9f8e7d6c5b4a39281706f5e4d3c2b1a0f9e8d7c6b5a4f3e2d1c9
      containerID: containerd://a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d4e5f60718293a4b5c6d7e8f90
