# A small cluster for the manual. Its pods are left to the scheduler, which puts one of each workload in each zone.
{kind: Node, metadata: {name: node-1, labels: {topology.kubernetes.io/zone: a}}, status: {allocatable: {cpu: 8, pods: 110}}}
---
{kind: Node, metadata: {name: node-2, labels: {topology.kubernetes.io/zone: b}}, status: {allocatable: {cpu: 8, pods: 110}}}
---
{kind: Node, metadata: {name: node-3, labels: {topology.kubernetes.io/zone: c}}, status: {allocatable: {cpu: 8, pods: 110}}}
---
kind: Deployment
metadata: {name: web, namespace: shop}
spec: {replicas: 3, template: {spec: {containers: [{name: web, image: web}]}}}
---
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec: {replicas: 3, template: {spec: {containers: [{name: db, image: db}]}}}
