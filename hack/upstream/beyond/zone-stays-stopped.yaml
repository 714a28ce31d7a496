apiVersion: evictcheck/v1
name: zone-stays-stopped
description: Every node fails, and the first to be Ready again is in a zone that node lifecycle has forgotten. The other zone's node is never tainted.
settings: quick
steps:
  - {at: 0s, onlyNodes: {nodes: [worker, worker-2]}}
  - {at: 0s, setZone: {node: worker-2, name: west}}
  - {at: 0s, createPod: {name: web}}
  - {at: 2s, setNodeReady: {node: worker, ready: false}}
  - {at: 6s, setNodeReady: {node: worker-2, ready: false}}
  - {at: 12s, deleteNode: {node: worker-2}}
  - {at: 18s, createNode: {node: worker-2}}
until: 45s
