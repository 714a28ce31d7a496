apiVersion: evictcheck/v1
name: every-step
description: Every field of every step, as Marshal writes it.
links:
  - https://example.com/report
requirements: [untolerated, retry]
settings:
  node-monitor-grace-period: 40s
  node-eviction-rate: 0.5
steps:
  - at: 0s
    onlyNodes: {nodes: [worker, other]}
  - at: 0s
    setZone: {name: east, nodes: [worker, other]}
  - at: 0s
    createPod:
      name: db
      node: other
      tolerations:
        - {key: pool, operator: Equal, value: "1.10", effect: NoExecute, tolerationSeconds: 9223372036854775807}
  - at: 0s
    createPod:
      name: db
      unbound: true
  - at: 500ms
    bindPod: {pod: db, node: other}
  - at: 1s
    setTolerations:
      pod: db
      tolerations:
        - {operator: Exists}
  - at: 2s
    taint: {node: other, key: "no", value: "true", effect: NoExecute, timeAdded: -1h}
  - at: 3s
    untaint: {node: other, key: "no", effect: NoExecute}
  - at: 4s
    setTaints:
      node: other
      taints:
        - {key: a, value: b, effect: NoSchedule, timeAdded: 0s}
  - at: 5s
    finishPod: {pod: db, phase: Failed}
  - at: 6s
    deletePod: {pod: db}
  - at: 7s
    createDeployment:
      name: web
      replicas: 2
      node: other
      setNodeName: true
      tolerations:
        - {key: a}
  - at: 8s
    createDaemonSet:
      name: agent
      nodes: [worker, other]
  - at: 8s
    createPod:
      name: shaped
      disruptionBudget: true
      metadata:
        labels: {app: "no", tier: "1.10"}
        finalizers:
          - example.com/hold
      spec:
        volumes:
          - {name: scratch, emptyDir: {}}
        containers:
          - {name: app, resources: {limits: {cpu: 500m}}, readinessProbe: {tcpSocket: {port: 80}}}
        terminationGracePeriodSeconds: 0
      status:
        phase: Pending
  - at: 8s
    setNode:
      node: other
      spec:
        unschedulable: true
  - at: 8s
    createStatefulSet:
      name: store
      replicas: 3
  - at: 8s
    createJob:
      name: batch
      parallelism: 2
      podReplacementPolicy: Failed
  - at: 9s
    setNodeReady: {node: other, ready: silent}
  - at: 10s
    setNodeReady: {ready: false}
  - at: 11s
    shutdownNode: {node: worker}
  - at: 12s
    bootNode: {node: worker, cancelled: true}
  - at: 13s
    restartController: {down: 1s}
  - at: 14s
    apiFault: {refuseDeletes: 4s}
  - at: 20s
    watchFault: {of: pods, hold: 5s, then: expire, paged: true}
  - at: 30s
    writeFault: {kind: throttle, for: 5s, deletesOnly: true}
  - at: 40s
    allocateClaim:
      name: train
      devices: [gpu, nic]
      byScheduler: true
      tolerations:
        - {operator: Exists}
  - at: 41s
    createPod:
      name: trainer
      claims: [train]
  - at: 42s
    taintDevice: {device: nic, key: hot, value: very, effect: None, timeAdded: 1s}
  - at: 43s
    untaintDevice: {device: nic, key: hot}
  - at: 44s
    setTaintRule: {name: repair, device: gpu, key: hot, value: very, effect: NoExecute, timeAdded: 1s}
  - at: 45s
    deleteTaintRule: {name: repair}
  - at: 46s
    deleteSlice: {}
  - at: 1m
    deleteNode: {node: other}
  - at: 1m
    createNode: {node: other}
until: 1m30s
expect:
  db: kept
  db#2: 2s
