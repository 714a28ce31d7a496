apiVersion: evictcheck/v1
name: time-added
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
  - at: 5s
    taint: {key: drain, effect: NoExecute, timeAdded: 0s}
until: 14s
