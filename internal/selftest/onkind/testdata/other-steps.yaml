apiVersion: evictcheck/v1
name: other-steps
description: The steps that the founding scenarios lack, in one scenario, since a guest plays few at a time.
requirements: [toleration-seconds, untolerated]
steps:
  - {at: 0s, createStatefulSet: {name: db, nodes: [worker], tolerations: [{key: drain, operator: Exists}]}}
  - {at: 0s, createJob: {name: batch, nodes: [worker], tolerations: [{key: drain, operator: Exists}]}}
  - {at: 0s, createPod: {name: late, unbound: true, tolerations: [{key: drain, operator: Exists, effect: NoExecute, tolerationSeconds: 6}]}}
  - {at: 0s, createPod: {name: untolerant}}
  - {at: 0s, createPod: {name: dismissed, node: doomed}}
  - {at: 0s, apiFault: {refuseDeletes: 2s}}
  - {at: 3s, deletePod: {pod: dismissed}}
  - {at: 5s, setTaints: {taints: [{key: drain, effect: NoExecute}]}}
  - {at: 7s, bindPod: {pod: late, node: worker}}
  - {at: 9s, deleteNode: {node: doomed}}
until: 18s
expect: {db: kept, late: 13s, untolerant: 5s, dismissed: kept}
