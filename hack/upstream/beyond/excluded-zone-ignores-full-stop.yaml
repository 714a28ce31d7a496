apiVersion: evictcheck/v1
name: excluded-zone-ignores-full-stop
description: Every node is down, so the failure taints are lifted. A node whose zone has only exclude-disruption nodes is tainted again, and web goes.
settings: quick
steps:
  - {at: 0s, onlyNodes: {nodes: [worker, spare]}}
  - {at: 0s, setZone: {node: worker, name: edge}}
  - {at: 0s, setNode: {metadata: {labels: {node.kubernetes.io/exclude-disruption: "true"}}}}
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 12}
  - {at: 2s, setNodeReady: {node: worker, ready: false}}
  - {at: 8s, setNodeReady: {node: spare, ready: false}}
until: 28s
