apiVersion: evictcheck/v1
name: collector-deletes-successor
description: The pod collector fails a deleted node's pod, waits for its rate limit, and deletes it by name. That hits the StatefulSet's new pod, on a healthy node.
settings: stock
steps:
  - {at: 0s, setNode: {node: spare, spec: {unschedulable: true}}}
  - {at: 1s, createStatefulSet: {name: db, replicas: 15, nodes: [worker, spare]}}
  - {at: 1s, createDeployment: {name: filler, replicas: 90, nodes: [worker]}}
  - {at: 14s, setNode: {node: spare, spec: {unschedulable: false}}}
  - {at: 15s, deleteNode: {node: worker}}
until: 100s
