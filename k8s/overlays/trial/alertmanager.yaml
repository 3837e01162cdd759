apiVersion: v1
kind: Service
metadata: {name: alertmanager}
spec: {selector: {app: alertmanager}, ports: [{port: 9093}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: alertmanager}
spec:
  serviceName: alertmanager
  selector: {matchLabels: {app: alertmanager}}
  template:
    metadata: {labels: {app: alertmanager}}
    spec:
      containers:
        - name: server
          image: prom/alertmanager:v0.28.1
          ports: [{name: main, containerPort: 9093}]
          args: [--config.file=/etc/prometheus/alertmanager.yml, --storage.path=/alertmanager, --cluster.listen-address=]
          volumeMounts: [{name: data, mountPath: /alertmanager}, {name: config, mountPath: /etc/prometheus}]
      volumes: [{name: config, configMap: {name: prometheus}}]
