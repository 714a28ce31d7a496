apiVersion: v1
kind: ServiceAccount
metadata:
  name: evictcheck-controller
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evictcheck-controller
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  # Only for recording when countdowns began. With --stamp=false, leave this rule out.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: evictcheck-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: evictcheck-controller
subjects:
  - kind: ServiceAccount
    name: evictcheck-controller
    namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: evictcheck-controller
  namespace: kube-system
rules:
  # RBAC cannot limit create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [evictcheck-controller]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evictcheck-controller
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: evictcheck-controller
subjects:
  - kind: ServiceAccount
    name: evictcheck-controller
    namespace: kube-system
