apiVersion: evictcheck/v1
name: fault
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 1}
        - {key: repair, operator: Equal, effect: NoExecute, tolerationSeconds: 5}
      metadata:
        ownerReferences:
          - {apiVersion: batch/v1, kind: Job, name: owner, controller: true}
  - at: 0s
    createPod:
      name: db
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
        - {key: repair, effect: NoExecute, tolerationSeconds: 10}
      spec:
        terminationGracePeriodSeconds: 600
  - at: 0s
    createPod:
      name: cache
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 20}
        - {key: repair, operator: Equal, effect: NoExecute, tolerationSeconds: 40}
      status:
        conditions:
          - {type: Ready, status: "False"}
  - at: 1s
    taint: {key: repair, value: urgent, effect: NoExecute, timeAdded: 1h0m1s}
  - at: 6s
    watchFault: {of: nodes, hold: 15s, then: refuse, readsFail: true}
  - at: 11s
    untaint: {key: repair}
  - at: 16s
    taint: {key: drain, value: planned, effect: NoExecute, timeAdded: 11s}
  - at: 21s
    setTaints:
      taints:
        - {key: drain, effect: NoExecute, timeAdded: 26s}
  - at: 22s
    taint: {key: repair, value: planned, effect: NoExecute, timeAdded: 1h0m22s}
  - at: 22.3s
    setTaints:
      taints:
        - {key: repair, effect: NoExecute}
until: 6m40s
