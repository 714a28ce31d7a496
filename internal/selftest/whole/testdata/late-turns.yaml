apiVersion: evictcheck/v1
name: alone-in-its-zone-after-a-blackout
steps:
  - {at: 0s, onlyNodes: {nodes: [a, b]}}
  - {at: 0s, setZone: {name: west, node: b}}
  - {at: 1s, setNodeReady: {node: a, ready: false}}
  - {at: 4s, setNodeReady: {node: b, ready: false}}
  - {at: 9s, setNodeReady: {node: a, ready: true}}
until: 1m
---
apiVersion: evictcheck/v1
name: a-new-node-ends-a-blackout
steps:
  - {at: 0s, onlyNodes: {nodes: [a, b]}}
  - {at: 0s, setNodeReady: {node: b, ready: false}}
  - {at: 0s, deleteNode: {node: a}}
  - {at: 5s, createNode: {node: a}}
until: 1m
---
apiVersion: evictcheck/v1
name: moved-while-it-waits
steps:
  - {at: 0s, setNodeReady: {node: a, ready: false}}
  - {at: 0s, setNodeReady: {node: b, ready: false}}
  - {at: 10s, setZone: {name: west, node: b}}
until: 1m
---
apiVersion: evictcheck/v1
name: collected-after-a-second-grace-period
steps:
  - {at: 0s, createPod: {name: web}}
  - {at: 1s, setNodeReady: {ready: silent}}
  - {at: 6s, taint: {key: node.kubernetes.io/out-of-service, effect: NoExecute}}
  - {at: 21s, restartController: {down: 15s, nodeLifecycle: true}}
until: 3m
