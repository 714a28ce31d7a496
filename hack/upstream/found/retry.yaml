apiVersion: evictcheck/v1
name: retry
steps:
  - at: 0s
    createPod:
      name: web
  - at: 1s
    apiFault: {refuseDeletes: 10s}
  - at: 6s
    taint: {key: drain, effect: NoExecute}
until: 25s
