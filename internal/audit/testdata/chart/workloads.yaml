---
# Source: shop/templates/looping.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: looping, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: looping}}
  template:
    metadata: {labels: {app: looping}}
    spec:
      containers: [{name: app, image: registry.k8s.io/pause:3.10}]
      tolerations:
        - effect: NoSchedule
          operator: Exists
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ordinary, namespace: shop}
spec:
  selector: {matchLabels: {app: ordinary}}
  template:
    metadata: {labels: {app: ordinary}}
    spec:
      containers: [{name: app, image: registry.k8s.io/pause:3.10}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: match-all, namespace: shop}
spec:
  selector: {matchLabels: {app: match-all}}
  template:
    metadata: {labels: {app: match-all}}
    spec:
      containers: [{name: app, image: registry.k8s.io/pause:3.10}]
      tolerations:
        - operator: Exists
