apiVersion: evictcheck/v1
name: waits-for-a-start-up-taint
steps:
  - {at: 0s, taint: cni-not-ready:NoExecute}
  - {at: 1s, createDeployment: {name: web}}
  - {at: 1s, createDaemonSet: {name: agent}}
  - {at: 6s, untaint: cni-not-ready:NoExecute-}
  - {at: 16s, taint: drain:NoExecute}
until: 24s
expect: {web: 16s, agent: 16s}
