apiVersion: evictcheck/v1
name: overflow
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 18446744074}
  - at: 1s
    taint: {key: drain, effect: NoExecute}
until: 5s
