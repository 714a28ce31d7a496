apiVersion: evictcheck/v1
name: swap-after-the-eviction
steps:
  - at: 0s
    setNodeReady: {ready: silent}
  - at: 1.007s
    writeFault: {kind: error, for: 1m}
  - at: 6.014s
    createPod:
      name: web
      tolerations:
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 240}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 240}
        - {operator: Exists, effect: NoExecute, tolerationSeconds: 80}
      spec:
        priorityClassName: system-node-critical
  - at: 7.021s
    setTaints:
      taints: []
  - at: 4m50.028s
    watchFault: {of: pods, hold: 1m, then: expire}
  - at: 5m10.035s
    createPod:
      name: web
      unbound: true
      tolerations:
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}
        - {key: drain, operator: Exists, effect: NoExecute}
      metadata:
        ownerReferences:
          - {apiVersion: apps/v1, kind: ReplicaSet, name: owner, controller: true}
  - at: 5m30.042s
    setNodeReady: {ready: false}
  - at: 5m50.049s
    setTolerations:
      pod: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}
        - {key: drain, operator: Exists, effect: NoExecute}
  - at: 6m10.056s
    watchFault: {hold: 1m, then: expire, paged: true}
  - at: 6m30.063s
    setTolerations:
      pod: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 40}
        - {key: drain, operator: Exists, effect: NoExecute}
  - at: 6m50.07s
    taint: {key: drain, effect: NoExecute, timeAdded: 6m50s}
  - at: 7m10.077s
    bindPod: {pod: web}
until: 13m14.084s
