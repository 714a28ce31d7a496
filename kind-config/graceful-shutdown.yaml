# Kubernetes as the subject, on nodes that shut down gracefully. `make kind-image` builds their image.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
    image: evictcheck-node:dbus
  # With more workers, more scenarios run at once.
  - role: worker
    image: evictcheck-node:dbus
    labels: {evictcheck.io/worker: "true"}
  - role: worker
    image: evictcheck-node:dbus
    labels: {evictcheck.io/worker: "true"}
  - role: worker
    image: evictcheck-node:dbus
    labels: {evictcheck.io/worker: "true"}
  - role: worker
    image: evictcheck-node:dbus
    labels: {evictcheck.io/worker: "true"}
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    controllerManager:
      extraArgs:
        # Failed nodes are tainted at once, however many there are.
        node-monitor-period: 1s
        node-monitor-grace-period: 20s
        node-eviction-rate: "100"
        unhealthy-zone-threshold: "1"
        # A restart need not wait for the old lease to run out.
        leader-elect: "false"
    scheduler:
      extraArgs:
        leader-elect: "false"
  - |
    kind: KubeletConfiguration
    nodeStatusUpdateFrequency: 2s
    # Otherwise it would also send an unchanged status that often.
    nodeStatusReportFrequency: 5m
    shutdownGracePeriod: 20s
    shutdownGracePeriodCriticalPods: 5s
