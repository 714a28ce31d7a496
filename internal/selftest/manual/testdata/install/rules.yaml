apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: evictionrules.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: EvictionRule, plural: evictionrules}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: example.com/v1
kind: EvictionRule
metadata: {name: installed, namespace: evictor-system}
spec: {seconds: 30}
