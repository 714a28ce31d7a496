# What --devices needs, besides rbac.yaml. kustomization.yaml leaves it out.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evictcheck-controller-devices
rules:
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceslices, devicetaintrules]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [devicetaintrules/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: evictcheck-controller-devices
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: evictcheck-controller-devices
subjects:
  - kind: ServiceAccount
    name: evictcheck-controller
    namespace: kube-system
