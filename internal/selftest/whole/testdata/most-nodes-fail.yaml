apiVersion: evictcheck/v1
name: most-nodes-fail
steps:
  - {at: 0s, onlyNodes: {nodes: [cp, a, b, c]}}
  - {at: 0s, createPod: {name: web, node: c, tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]}}
  - {at: 2s, setNodeReady: {node: a, ready: false}}
  - {at: 2s, setNodeReady: {node: b, ready: false}}
  - {at: 2s, setNodeReady: {node: c, ready: false}}
until: 30s
