# What `evictcheck watch` needs. It can read, and nothing else.
# The bindings name a service account; change them to watch as someone else.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: evictcheck-watch
  namespace: evictcheck
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evictcheck-watch
rules:
  - apiGroups: [""]
    resources: [pods, nodes]
    verbs: [list, watch]
  # Without these, an eviction for a device's taint gets no verdict.
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, resourceclaims, devicetaintrules]
    verbs: [list, watch]
  # The evictor's Lease shows that it was running. Add the name that you give to --lease.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kube-controller-manager]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: evictcheck-watch
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: evictcheck-watch
subjects:
  - kind: ServiceAccount
    name: evictcheck-watch
    namespace: evictcheck
