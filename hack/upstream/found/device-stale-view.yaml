apiVersion: evictcheck/v1
name: device-stale-view
steps:
  - at: 0s
    allocateClaim:
      name: train
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 15}
  - at: 0s
    createPod:
      name: web
      claims: [train]
  - at: 1s
    taintDevice: {key: drain, effect: NoExecute}
  - at: 6s
    watchFault: {of: devices, hold: 15s, then: resume}
  - at: 11s
    untaintDevice: {key: drain}
until: 25s
