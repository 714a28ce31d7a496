apiVersion: evictcheck/v1
name: restart-while-all-nodes-are-down
description: Node lifecycle restarts while every node is down, and may taint one in its first pass. That taint is not lifted.
settings: stock
steps:
  - {at: 0s, onlyNodes: {nodes: [worker, worker-2, worker-3]}}
  - {at: 1s, setNodeReady: {ready: silent}}
  - {at: 1s, setNodeReady: {node: worker-2, ready: silent}}
  - {at: 61s, setNodeReady: {node: worker-3, ready: false}}
  - {at: 81s, restartController: {down: 20s, nodeLifecycle: true}}
until: 3m
