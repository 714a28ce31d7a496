apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - deployment.yaml
# The same image as in ../kustomization.yaml.
images:
  - name: evictcheck
    newName: registry.example/evictcheck
    newTag: dev
