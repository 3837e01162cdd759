global: {scrape_interval: 15s, evaluation_interval: 15s}
rule_files: [alerts.yml]
alerting:
  alertmanagers:
    - static_configs: [{targets: ["alertmanager:9093"]}]
scrape_configs:
  - job_name: judder
    dns_sd_configs: [{names: [judder-metrics], type: A, port: 8080, refresh_interval: 15s}]
