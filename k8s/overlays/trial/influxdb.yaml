apiVersion: v1
kind: Service
metadata: {name: influxdb}
spec: {selector: {app: influxdb}, ports: [{port: 8086}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: influxdb}
spec:
  serviceName: influxdb
  selector: {matchLabels: {app: influxdb}}
  template:
    metadata: {labels: {app: influxdb}}
    spec:
      containers:
        - name: server
          image: influxdb:2.7
          ports: [{name: main, containerPort: 8086}]
          envFrom: [{configMapRef: {name: influxdb}}]
          volumeMounts:
            - {name: data, subPath: data, mountPath: /var/lib/influxdb2}
            - {name: data, subPath: config, mountPath: /etc/influxdb2}
            - {name: secrets, mountPath: /secrets}
      volumes: [{name: secrets, secret: {secretName: judder}}]
