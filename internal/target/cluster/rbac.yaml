# What `evictcheck run --target cluster` and `evictcheck cleanup` need.
# The bindings name a service account; change them to run as someone else.
apiVersion: v1
kind: Namespace
metadata:
  name: evictcheck
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: evictcheck
  namespace: evictcheck
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evictcheck
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create, list, patch, delete]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [create, get, list, watch, update, patch, delete]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, update, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [create]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [create, list]
  # To find what simulated Nodes would disturb: topology-aware routing, and an autoscaler.
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: evictcheck
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: evictcheck}
subjects:
  - {kind: ServiceAccount, name: evictcheck, namespace: evictcheck}
---
# The simulated Nodes' heartbeats, and the Lease that shows a run to be alive.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: evictcheck
  namespace: kube-node-lease
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, get, list, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evictcheck
  namespace: kube-node-lease
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: evictcheck}
subjects:
  - {kind: ServiceAccount, name: evictcheck, namespace: evictcheck}
---
# Optional. Without it, a failover of the controller manager is not seen.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: evictcheck-failovers
  namespace: kube-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kube-controller-manager]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evictcheck-failovers
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: evictcheck-failovers}
subjects:
  - {kind: ServiceAccount, name: evictcheck, namespace: evictcheck}
---
# Optional. Without it, scenarios with an apiFault step or a workload are skipped.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evictcheck-api-faults
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [create, list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: evictcheck-api-faults
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: evictcheck-api-faults}
subjects:
  - {kind: ServiceAccount, name: evictcheck, namespace: evictcheck}
---
# Optional. Without it, scenarios with a disruptionBudget are skipped.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evictcheck-budgets
rules:
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: evictcheck-budgets
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: evictcheck-budgets}
subjects:
  - {kind: ServiceAccount, name: evictcheck, namespace: evictcheck}
---
# Optional. Without it, scenarios with devices are skipped.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evictcheck-devices
rules:
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices]
    verbs: [create, get, list, update, delete]
  - apiGroups: [resource.k8s.io]
    resources: [devicetaintrules]
    verbs: [create, get, list, watch, update, delete]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses]
    verbs: [create, list, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, get, patch, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: evictcheck-devices
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: evictcheck-devices}
subjects:
  - {kind: ServiceAccount, name: evictcheck, namespace: evictcheck}
