# For kube-scheduler --config, from 1.25. It is not an API object, so kustomize leaves it out.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
extenders:
  - urlPrefix: http://127.0.0.1:10290
    filterVerb: filter
    nodeCacheCapable: false
    # Scheduling goes on if the guard is down.
    ignorable: true
    httpTimeout: 2s
