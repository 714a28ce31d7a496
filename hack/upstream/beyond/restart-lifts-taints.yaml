apiVersion: evictcheck/v1
name: restart-lifts-taints
description: Node lifecycle restarts, takes a failed node's taint off, and adds it again with a new timeAdded.
settings: quick
steps:
  - {at: 0s, createPod: {name: web}}
  - {at: 1s, setNodeReady: {ready: false}}
  - {at: 12s, restartController: {down: 1s, nodeLifecycle: true}}
until: 30s
