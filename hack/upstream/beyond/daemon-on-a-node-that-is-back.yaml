apiVersion: evictcheck/v1
name: daemon-on-a-node-that-is-back
description: A DaemonSet fails to delete its finished pod before the node is deleted. When the node is back, the pod is not replaced.
settings: quick
steps:
  - {at: 0s, createDaemonSet: {name: agent}}
  - {at: 2s, apiFault: {refuseDeletes: 15s}}
  - {at: 6s, shutdownNode: {node: worker}}
  - {at: 10s, deleteNode: {node: worker}}
  - {at: 25s, createNode: {node: worker}}
until: 60s
