apiVersion: evictcheck/v1
name: device-pod-identity
steps:
  - at: 0s
    allocateClaim:
      name: train
      tolerations:
        - {key: hot, operator: Exists, effect: NoExecute, tolerationSeconds: 14}
  - at: 0s
    createPod: {name: train, claims: [train]}
  - at: 1s
    taintDevice: {key: hot, effect: NoExecute}
  - at: 4s
    watchFault: {of: pods, hold: 2s, then: expire}
  - at: 5s
    createPod: {name: train, claims: [train]}
until: 19s
