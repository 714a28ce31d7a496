# The controller writes here when a tool strips timeAdded from a taint.
# It is made in advance, so that the controller needs no right to create ConfigMaps.
apiVersion: v1
kind: ConfigMap
metadata:
  name: evictcheck-controller
  namespace: kube-system
