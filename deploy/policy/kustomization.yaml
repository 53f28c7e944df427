# Apart from the base, because it needs Kubernetes 1.30 or later.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- policy.yaml
