apiVersion: evictcheck/v1
name: rate-of-one-never-resumes
description: With a node-eviction-rate of 1, a zone that was stopped once stays stopped. Its failed node is never tainted.
settings: {node-eviction-rate: 1, node-monitor-period: 500ms, node-monitor-grace-period: 8s}
steps:
  - {at: 0s, onlyNodes: {nodes: [worker, spare]}}
  - {at: 0s, createPod: {name: web}}
  - {at: 2s, setNodeReady: {node: spare, ready: false}}
  - {at: 6s, setNodeReady: {node: worker, ready: false}}
  - {at: 12s, setNodeReady: {node: spare, ready: true}}
until: 40s
