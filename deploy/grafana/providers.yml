apiVersion: 1
providers:
  - name: judder
    folder: judder
    type: file
    options: {path: /dashboards}
