apiVersion: evictcheck/v1
name: taint-change
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
        - {key: repair, operator: Exists, effect: NoExecute, tolerationSeconds: 15}
  - at: 1s
    taint: {key: repair, effect: NoExecute}
  - at: 6s
    taint: {key: drain, effect: NoExecute}
until: 20s
