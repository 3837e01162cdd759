# Nothing comes in from other namespaces, unless they carry the label judder/client or judder/monitoring.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: own-namespace}
spec:
  podSelector: {}
  ingress: [{from: [{podSelector: {}}]}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: clients}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [gateway, console]}]}
  ingress: [{from: [{namespaceSelector: {matchLabels: {judder/client: "true"}}}], ports: [{port: 8080}]}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: monitoring}
spec:
  podSelector: {matchLabels: {judder/scraped: "true"}}
  ingress: [{from: [{namespaceSelector: {matchLabels: {judder/monitoring: "true"}}}], ports: [{port: 8080}]}]
