apiVersion: evictcheck/v1
name: statefulset-hides-the-column
steps:
  - {at: 0s, createStatefulSet: {name: db, node: other}}
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
        - {operator: Exists}
  - {at: 3s, taint: {key: drain, effect: NoExecute}}
until: 25s
