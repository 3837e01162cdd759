apiVersion: apps/v1
kind: Deployment
metadata: {name: archiver}
spec:
  selector: {matchLabels: {app: archiver}}
  template:
    metadata: {labels: {app: archiver}}
    spec:
      containers:
        - name: judder
          args: [serve, archiver, --port=8080]
          resources:
            requests: {cpu: 400m, memory: 384Mi, ephemeral-storage: 7Gi}
            limits: {cpu: "1", memory: 1Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: archiver}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: archiver}}}
