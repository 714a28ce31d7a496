apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - daemonset.yaml
# No image is published. Build one from the Dockerfile here, and name it below.
images:
  - name: evictcheck
    newName: registry.example/evictcheck
    newTag: dev
