# The storefront. It loads NEEDS_MEMORY of catalog as it starts.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  progressDeadlineSeconds: 5
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsNonRoot: true, runAsUser: 65532}
      containers:
      - name: web
        image: busybox:1.36.0
        command: [sh, -c, 'dd if=/dev/zero of=/dev/null bs=${NEEDS_MEMORY%i} count=1 && touch /tmp/up && sleep 86400']
        env:
        - name: NEEDS_MEMORY
          value: 200Mi
        readinessProbe:
          exec: {command: [cat, /tmp/up]}
          periodSeconds: 2
        resources:
          limits:
            memory: 256Mi  # sized for a normal day
