apiVersion: evictcheck/v1
name: timer-lost-to-a-predecessor
description: The throttled eviction of one pod gives up, and takes the timer of the next pod of its name out of the map.
steps:
  - {at: 0s, createPod: {name: web}}
  - {at: 1s, writeFault: {kind: throttle, for: 58s}}
  - {at: 2s, taint: {key: repair, effect: NoExecute}}
  - {at: 4s, deletePod: {pod: web}}
  - {at: 6s, untaint: {key: repair}}
  - {at: 8s, taint: {key: drain, effect: NoExecute}}
  - at: 10s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 62}
  - {at: 66s, untaint: {key: drain}}
until: 82s
---
apiVersion: evictcheck/v1
name: timer-lost-to-an-ignored-edit
description: A deadline that was kept over an edit is refused, and its retries end just after a new countdown has begun.
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
  - {at: 1s, taint: {key: drain, effect: NoExecute}}
  - at: 5s
    setTolerations:
      pod: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  - {at: 10s, apiFault: {refuseDeletes: 3s}}
  - {at: 11010ms, untaint: {key: drain}}
  - {at: 11020ms, taint: {key: drain, effect: NoExecute}}
  - {at: 20s, untaint: {key: drain}}
until: 50s
---
apiVersion: evictcheck/v1
name: successor-noticed-through-its-claim
description: A new list shows a pod as no different from its predecessor, and only a later write to its claim has it evicted.
steps:
  - {at: 0s, allocateClaim: {name: train, devices: [gpu]}}
  - {at: 0s, createPod: {name: web, claims: [train]}}
  - {at: 2s, watchFault: {of: pods, hold: 5s, then: expire}}
  - {at: 3s, createPod: {name: web, claims: [train]}}
  - {at: 4s, taintDevice: {device: gpu, key: hot, effect: NoExecute}}
  - {at: 60s, createPod: {name: other, claims: [train]}}
until: 70s
