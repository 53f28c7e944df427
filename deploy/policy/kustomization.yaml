# Apart from the base, because it changes what everybody may do, hold or no hold.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- policy.yaml
