# A healthy node. It has the beta labels too, which node lifecycle would otherwise write.
metadata:
  labels:
    kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    beta.kubernetes.io/os: linux
    beta.kubernetes.io/arch: amd64
    node.kubernetes.io/instance-type: general-16
    topology.kubernetes.io/region: west
    topology.kubernetes.io/zone: west-a
status:
  capacity: {cpu: "16", memory: 64Gi, ephemeral-storage: 200Gi, pods: "110"}
  addresses: [{type: InternalIP, address: 192.0.2.10}]
  nodeInfo: {operatingSystem: linux, architecture: amd64, containerRuntimeVersion: "containerd://2.1.0"}
  conditions:
    - {type: MemoryPressure, status: "False", reason: KubeletHasSufficientMemory}
    - {type: DiskPressure, status: "False", reason: KubeletHasNoDiskPressure}
    - {type: PIDPressure, status: "False", reason: KubeletHasSufficientPID}
    - {type: Ready, status: "True", reason: KubeletReady}
