# One name that resolves to every pod, ready or not, for Prometheus.
apiVersion: v1
kind: Service
metadata: {name: judder-metrics, labels: {app.kubernetes.io/name: judder}}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {judder/scraped: "true"}
  ports: [{name: http, port: 8080, targetPort: http}]
