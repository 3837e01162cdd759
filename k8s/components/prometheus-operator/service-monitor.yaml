apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: judder}
spec:
  jobLabel: app.kubernetes.io/name
  selector: {matchLabels: {app.kubernetes.io/name: judder}}
  # Without honorLabels, the operator's own `service` label would replace judder's.
  endpoints: [{port: http, interval: 15s, honorLabels: true}]
