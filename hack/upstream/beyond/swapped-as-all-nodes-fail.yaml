apiVersion: evictcheck/v1
name: swapped-as-all-nodes-fail
description: A node's failure taint is swapped in the pass that finds every node down. It is not lifted, so web goes.
settings: stock
steps:
  - {at: 0s, onlyNodes: {nodes: [worker, spare]}}
  - at: 0s
    createPod:
      name: web
      tolerations:
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  - {at: 1s, setNodeReady: {ready: silent}}
  - {at: 62s, setNodeReady: {ready: false}}
  - {at: 62s, setNodeReady: {node: spare, ready: false}}
until: 105s
