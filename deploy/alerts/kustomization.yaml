# Apart from the base, because it needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- alerts.yaml
