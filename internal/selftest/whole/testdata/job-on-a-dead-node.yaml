apiVersion: evictcheck/v1
name: job-on-a-dead-node
steps:
  - at: 0s
    createJob:
      name: train
      podReplacementPolicy: Failed
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]
  - {at: 3s, setNodeReady: {ready: silent}}
until: 3m
