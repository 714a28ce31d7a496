apiVersion: evictcheck/v1
name: time-added
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
  - at: 1s
    taint: {key: drain, effect: NoExecute, timeAdded: 1s}
  - at: 6s
    restartController: {down: 0s}
until: 20s
