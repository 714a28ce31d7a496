apiVersion: evictcheck/v1
name: orphan-on-a-node-that-is-back
description: The garbage collector fails a deleted node's pod, and may not delete it. It stays when the node is back, until a taint evicts it.
steps:
  - {at: 0s, createPod: {name: web}}
  - {at: 1s, apiFault: {refuseDeletes: 90s}}
  - {at: 5s, deleteNode: {node: worker}}
  - {at: 85s, createNode: {node: worker}}
  - {at: 100s, taint: {key: drain, effect: NoExecute}}
until: 110s
