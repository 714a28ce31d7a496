apiVersion: evictcheck/v1
name: stamp-given-up-before-a-restart
description: One taint loses its stamp for good, so only the other's countdown outlasts the restart.
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
        - {key: repair, operator: Exists, effect: NoExecute, tolerationSeconds: 180}
  - at: 1s
    setTaints:
      taints:
        - {key: drain, effect: NoExecute}
        - {key: repair, effect: NoExecute}
  - at: 10s
    taint: {key: drain, effect: NoExecute}
  - at: 20s
    taint: {key: drain, effect: NoExecute}
  - at: 30s
    taint: {key: drain, effect: NoExecute}
  - at: 40s
    restartController: {down: 1m}
until: 5m
---
apiVersion: evictcheck/v1
name: limited-after-an-unseen-removal
description: The taint goes and comes back behind a held watch, where the pod's toleration then gets a limit.
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute}
  - at: 1s
    taint: {key: drain, effect: NoExecute}
  - at: 11s
    watchFault: {of: nodes, hold: 30s, then: refuse}
  - at: 26s
    untaint: {key: drain}
  - at: 31s
    taint: {key: drain, effect: NoExecute}
  - at: 36s
    setTolerations:
      pod: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 40}
until: 1m20s
---
apiVersion: evictcheck/v1
name: replaced-by-a-taint-that-came-back
description: While the watch of pods is held, a taint that had gone takes the place of another with the same limit.
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {operator: Exists, effect: NoExecute, tolerationSeconds: 25}
  - at: 1s
    taint: {key: repair, effect: NoExecute}
  - at: 2s
    watchFault: {of: pods, hold: 30s, then: expire}
  - at: 7s
    untaint: {key: repair}
  - at: 12s
    taint: {key: drain, effect: NoExecute}
  - at: 17s
    setTaints:
      taints:
        - {key: repair, effect: NoExecute}
until: 1m
---
apiVersion: evictcheck/v1
name: namesake-amid-refused-deletes
description: A pod takes the name of one whose delete Kubernetes is still trying, and its countdown cannot be cancelled.
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  - at: 1s
    taint: {key: drain, effect: NoExecute}
  - at: 26s
    apiFault: {refuseDeletes: 20s}
  - at: 31s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  - at: 36s
    untaint: {key: drain}
until: 1m15s
---
apiVersion: evictcheck/v1
name: tainted-between-two-gaps
steps:
  - {at: 0s, watchFault: {hold: 1m, then: expire}}
  - {at: 1m, taint: {key: drain, effect: NoExecute}}
  - {at: 61.3s, watchFault: {of: nodes, hold: 3m, then: expire, paged: true}}
  - at: 2m
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 240}
until: 6m10s
---
apiVersion: evictcheck/v1
name: handed-over-to-an-edited-taint
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Equal, value: urgent, effect: NoExecute}
        - {operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  - at: 1s
    setTaints:
      taints:
        - {key: drain-soon, effect: NoExecute}
        - {key: drain, value: urgent, effect: NoExecute, timeAdded: 1s}
  - at: 6s
    setTaints:
      taints:
        - {key: drain, value: planned, effect: NoExecute, timeAdded: 6s}
until: 1m
