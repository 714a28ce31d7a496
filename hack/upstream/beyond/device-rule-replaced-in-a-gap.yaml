apiVersion: evictcheck/v1
name: device-rule-replaced-in-a-gap
description: A rule is deleted and made again while the watches are down. The new one never gets its EvictionInProgress condition.
steps:
  - {at: 0s, allocateClaim: {name: train}}
  - {at: 0s, createPod: {name: train, claims: [train]}}
  - {at: 1s, setTaintRule: {name: repair, key: hot, effect: None}}
  - {at: 4s, watchFault: {of: devices, hold: 7s, then: expire}}
  - {at: 6s, deleteTaintRule: {name: repair}}
  - {at: 7s, setTaintRule: {name: repair, key: hot, effect: None}}
until: 45s
