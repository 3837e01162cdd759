apiVersion: apps/v1
kind: Deployment
metadata: {name: pipeline}
spec:
  selector: {matchLabels: {app: pipeline}}
  template:
    metadata: {labels: {app: pipeline}}
    spec:
      containers:
        - name: judder
          args: [serve, features, scorer, --port=8080]
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "1", memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: pipeline}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: pipeline}}}
