apiVersion: evictcheck/v1
name: device-extended-resource
steps:
  - {at: 0s, allocateClaim: {name: train}}
  - at: 0s
    createPod:
      name: train
      spec: {containers: [{name: c, resources: {limits: {example.com/gpu: "1"}}}]}
      status: {extendedResourceClaimStatus: {resourceClaimName: train}}
  - {at: 4s, setTaintRule: {name: repair, key: broken, effect: NoExecute}}
until: 12s
expect: {train: 4s}
