# What `evictcheck why` needs to judge every eviction. Give it to kube-apiserver with
# --audit-policy-file, or put its rules first in the policy that you have.
# A pod's body holds its environment, so keep the log as you would a secret.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  # Each write to a pod or a node, with the object as it was stored.
  - level: RequestResponse
    verbs: [create, update, patch, delete, deletecollection]
    resources:
      - group: ""
        resources: [pods, pods/status, pods/binding, pods/eviction, bindings, nodes, nodes/status]
      - group: resource.k8s.io
        resources: [resourceslices, resourceclaims, resourceclaims/status, devicetaintrules]
  # The evictor's Lease shows that it was running and when its leader changed, and that no part of the log is missing.
  - level: Request
    verbs: [create, update]
    namespaces: [kube-system]
    resources:
      - group: coordination.k8s.io
        resources: [leases]
        resourceNames: [kube-controller-manager]
