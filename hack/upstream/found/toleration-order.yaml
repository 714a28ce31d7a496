apiVersion: evictcheck/v1
name: toleration-order
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
        - {key: drain, operator: Exists, effect: NoExecute}
  - at: 1s
    taint: {key: drain, effect: NoExecute}
until: 10s
