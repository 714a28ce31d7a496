apiVersion: evictcheck/v1
name: deleted-nodes-use-up-the-rate
description: Failed nodes are deleted while they wait for their taint. Each still takes its turn, so the one failed node that is left waits for all of them.
settings: {node-eviction-rate: 0.1, node-monitor-period: 500ms, node-monitor-grace-period: 8s}
steps:
  - {at: 0s, setZone: {name: east, nodes: [n1, n2, n3, n4, worker, a, b, c, d, e]}}
  - {at: 2s, setNodeReady: {node: n1, ready: false}}
  - {at: 4s, setNodeReady: {node: n2, ready: false}}
  - {at: 4s, setNodeReady: {node: n3, ready: false}}
  - {at: 4s, setNodeReady: {node: n4, ready: false}}
  - {at: 7s, deleteNode: {node: n2}}
  - {at: 7s, deleteNode: {node: n3}}
  - {at: 7s, deleteNode: {node: n4}}
  - {at: 9s, setNodeReady: {node: worker, ready: false}}
until: 50s
