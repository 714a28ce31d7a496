apiVersion: evictcheck/v1
name: device-rule-status-after-finish
description: The one pod that a rule was to evict finishes, and its claim is released. EvictionInProgress stays true.
steps:
  - at: 0s
    allocateClaim:
      name: train
      byScheduler: true
      tolerations:
        - {key: hot, operator: Exists, effect: NoExecute, tolerationSeconds: 3600}
  - {at: 0s, createPod: {name: train, claims: [train]}}
  - {at: 4s, setTaintRule: {name: repair, key: hot, effect: NoExecute}}
  - {at: 20s, finishPod: {pod: train, phase: Succeeded}}
until: 50s
