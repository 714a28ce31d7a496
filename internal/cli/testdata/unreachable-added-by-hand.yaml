# Node lifecycle takes this taint off a healthy node within a monitor period, so the pod stays.
apiVersion: evictcheck/v1
name: unreachable-added-by-hand
steps:
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 20}
  - {at: 1s, taint: node.kubernetes.io/unreachable:NoExecute}
until: 28s
expect: {web: kept}
