apiVersion: evictcheck/v1
name: cancelled-countdown-earns-no-back-off
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 7}
  - {at: 1s, taint: drain:NoExecute}
  - {at: 3s, untaint: drain:NoExecute-}
  - {at: 10s, apiFault: {refuseDeletes: 30s}}
  - {at: 45s, taint: broken:NoExecute}
until: 80s
