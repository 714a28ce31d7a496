apiVersion: evictcheck/v1
name: zone-grows-large
description: An unhealthy zone grows past large-cluster-size-threshold, but keeps a small zone's rate of 0. The last node to fail is never tainted.
settings: {large-cluster-size-threshold: 4, secondary-node-eviction-rate: 5, node-eviction-rate: 10, node-monitor-period: 500ms, node-monitor-grace-period: 8s}
steps:
  - {at: 0s, setZone: {name: east, nodes: [n1, n2, n3, n4, n5]}}
  - {at: 1s, deleteNode: {node: n5}}
  - {at: 4s, setNodeReady: {node: n1, ready: false}}
  - {at: 4s, setNodeReady: {node: n2, ready: false}}
  - {at: 4s, setNodeReady: {node: n3, ready: false}}
  - {at: 10s, createNode: {node: n5}}
  - {at: 16s, setNodeReady: {node: n4, ready: false}}
until: 40s
