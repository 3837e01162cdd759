apiVersion: apps/v1
kind: Deployment
metadata: {name: recorder}
spec:
  selector: {matchLabels: {app: recorder}}
  template:
    metadata: {labels: {app: recorder}}
    spec:
      containers:
        - name: judder
          args: [serve, recorder, --port=8080]
          resources:
            requests: {cpu: 200m, memory: 192Mi}
            limits: {cpu: "1", memory: 512Mi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: recorder}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: recorder}}}
