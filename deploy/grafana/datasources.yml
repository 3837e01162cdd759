apiVersion: 1
datasources:
  - name: Prometheus
    uid: judder-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData: {manageAlerts: true, alertmanagerUid: judder-alertmanager, timeInterval: 15s}
  - name: Alertmanager
    uid: judder-alertmanager
    type: alertmanager
    access: proxy
    url: http://alertmanager:9093
    jsonData: {implementation: prometheus}
  - name: InfluxDB
    uid: judder-influxdb
    type: influxdb
    access: proxy
    url: http://influxdb:8086
    jsonData: {dbName: judder, httpMode: GET, httpHeaderName1: Authorization}
    secureJsonData:
      httpHeaderValue1: Token $__file{/secrets/judder_influx_token}
