apiVersion: evictcheck/v1
name: device-empty-effect
steps:
  - at: 0s
    allocateClaim:
      name: tune
      tolerations:
        - {key: drain, operator: Exists}
  - at: 1s
    taintDevice: {key: drain, effect: NoExecute}
  - at: 2s
    createPod:
      name: web
      claims: [tune]
until: 6s
