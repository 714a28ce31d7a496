apiVersion: evictcheck/v1
name: outage-shorter-than-it-looks
steps:
  - {at: 0s, createStatefulSet: {name: db}}
  - {at: 0s, createDaemonSet: {name: agent}}
  - {at: 30s, setNodeReady: {ready: silent}}
  - {at: 5m50s, setNodeReady: {ready: true}}
  - {at: 7m, setNodeReady: {ready: silent}}
until: 14m
