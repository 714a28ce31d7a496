apiVersion: evictcheck/v1
name: device-overflow
steps:
  - at: 0s
    allocateClaim:
      name: train
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 9223372036854775807}
  - at: 0s
    createPod:
      name: web
      claims: [train]
  - at: 1s
    taintDevice: {key: drain, effect: NoExecute}
until: 5s
