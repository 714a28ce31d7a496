# A dry run has an account of its own, which can only read.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: evictcheck-dry-run
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evictcheck-dry-run
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  # Only for --devices.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceslices, devicetaintrules]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: evictcheck-dry-run
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: evictcheck-dry-run
subjects:
  - kind: ServiceAccount
    name: evictcheck-dry-run
    namespace: kube-system
