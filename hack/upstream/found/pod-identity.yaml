apiVersion: evictcheck/v1
name: pod-identity
steps:
  - at: 1s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
  - at: 2s
    taint: {key: drain, effect: NoExecute}
  - at: 7s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
until: 26s
