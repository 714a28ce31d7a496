apiVersion: evictcheck/v1
name: toleration-update
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
  - at: 1s
    taint: {key: drain, effect: NoExecute}
  - at: 6s
    setTolerations:
      pod: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
until: 15s
