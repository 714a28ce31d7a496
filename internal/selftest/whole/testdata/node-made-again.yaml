apiVersion: evictcheck/v1
name: node-made-again
steps:
  - {at: 0s, taint: {key: drain, effect: NoExecute}}
  - {at: 60s, deleteNode: {}}
  - {at: 65s, createPod: {name: web, tolerations: [{key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 30}]}}
  - {at: 70s, taint: {key: drain, effect: NoExecute}}
until: 120s
