apiVersion: apps/v1
kind: Deployment
metadata: {name: console}
spec:
  selector: {matchLabels: {app: console}}
  template:
    metadata: {labels: {app: console}}
    spec:
      containers:
        - name: judder
          args: [serve, console, --port=8080]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 768Mi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: console}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: console}}}
---
apiVersion: v1
kind: Service
metadata: {name: console}
spec: {selector: {app: console}, ports: [{name: http, port: 8080, targetPort: http}]}
