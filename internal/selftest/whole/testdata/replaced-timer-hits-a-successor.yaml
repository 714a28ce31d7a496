apiVersion: evictcheck/v1
name: replaced-timer-hits-a-successor
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 25}
        - {key: drain-soon, operator: Exists, effect: NoExecute, tolerationSeconds: 40}
  - at: 1.007s
    setTaints:
      taints:
        - {key: drain, effect: NoExecute, timeAdded: 1s}
        - {key: repair, effect: NoExecute}
  - at: 6.014s
    writeFault: {kind: delay, for: 30s}
  - at: 11.021s
    createPod:
      name: web
      node: worker-2
      tolerations:
        - {key: drain, operator: Exists}
        - {key: repair, operator: Exists, effect: NoExecute}
  - at: 16.028s
    createPod:
      name: db
      tolerations:
        - {key: drain, effect: NoExecute, tolerationSeconds: 60}
        - {key: repair, operator: Exists, effect: NoExecute, tolerationSeconds: 14}
        - {key: drain-soon, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
  - at: 21.035s
    finishPod: {pod: web, phase: Failed}
  - at: 31.042s
    createPod:
      name: db
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute}
        - {key: repair, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
        - {key: drain-soon, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
  - at: 41.049s
    createPod:
      name: db
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute}
        - {key: repair, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
        - {key: drain-soon, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
until: 1m25.056s
