# Written by deploy/generate.py from deploy/prometheus/alerts.yml.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: judder}
spec:
  # Only `critical` pages. The per-sensor rules look back two minutes, so that a restart does not resolve them.
  groups:
    - name: judder-machines
      rules:
        - alert: JudderMachineFault
          expr: max by (sensor, incident, level, reason) (max_over_time(judder_incident[2m]))
          for: 10s
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.sensor }} is getting worse ({{ $labels.level }}): {{ $labels.reason }}"
            runbook: docs/runbooks.md#juddermachinefault
        - alert: JudderMachineChanged
          expr: max by (sensor, notice, reason) (max_over_time(judder_notice[2m]))
          for: 10s
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.sensor }} has changed, and is no louder: {{ $labels.reason }}"
            runbook: docs/runbooks.md#juddermachinechanged
        - alert: JudderHardImpact
          expr: max by (sensor) (max_over_time(judder_impact_ms2[2m]))
          for: 10s
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.sensor }} took a blow of {{ $value | printf \"%.0f\" }} m/s²"
            runbook: docs/runbooks.md#judderhardimpact
        - alert: JudderSensorFault
          expr: max by (sensor, reason) (max_over_time(judder_concern{verdict="sensor_fault"}[2m]))
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: "The sensor {{ $labels.sensor }} is at fault: {{ $labels.reason }}"
            runbook: docs/runbooks.md#juddersensorfault
        - alert: JudderSensorSilent
          expr: max by (sensor) (max_over_time(judder_overdue_seconds[2m]))
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.sensor }} should be reporting, and has been silent for {{ $value | humanizeDuration }}"
            runbook: docs/runbooks.md#juddersensorsilent
        - alert: JudderBaselineDoesNotFit
          expr: max by (sensor, verdict, reason) (max_over_time(judder_concern{verdict=~"unfamiliar|no_model"}[2m]))
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.sensor }} stays {{ $labels.verdict }}: {{ $labels.reason }}"
            runbook: docs/runbooks.md#judderbaselinedoesnotfit
    - name: judder-pipeline
      rules:
        - alert: JudderPipelineLagging
          expr: sum by (service) (judder_lag_messages) > 60 * sum by (service) (rate(judder_messages_total[5m])) > 1000
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.service }} is more than a minute behind, by {{ $value | humanize }} messages"
            runbook: docs/runbooks.md#judderpipelinelagging
        - alert: JudderPipelineStalled
          expr: >-
            count by (service) (
              (judder_lag_messages > 0 and rate(judder_messages_total[2m]) == 0)
              or increase(judder_retries_total[2m]) > 2
            )
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.service }} has work and does none, or keeps waiting for a server"
            runbook: docs/runbooks.md#judderpipelinestalled
        - alert: JudderServiceDown
          expr: >-
            absent(judder_messages_total{service="features"})
            or label_replace(absent(judder_sensors), "service", "scorer", "", "")
            or absent(judder_messages_total{service="gateway"})
            or absent(judder_messages_total{service="recorder"})
            or absent(judder_messages_total{service="archiver"})
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: "No {{ $labels.service }} answers Prometheus"
            runbook: docs/runbooks.md#judderservicedown
        - alert: JudderMessagesRejected
          expr: sum by (service) (increase(judder_rejected_total[15m])) > 0
          for: 5m
          labels: {severity: error}
          annotations:
            summary: "{{ $labels.service }} has refused about {{ $value | printf \"%.0f\" }} messages in 15 minutes"
            runbook: docs/runbooks.md#juddermessagesrejected
        - alert: JudderRetrainingFailed
          expr: max(judder_retraining_failed) > 0
          for: 5m
          labels: {severity: error}
          annotations:
            summary: The last retraining had an error, or was killed
            runbook: docs/runbooks.md#judderretrainingfailed
        - alert: JudderBundleDamaged
          expr: max(judder_damaged_bundles) > 0
          for: 5m
          labels: {severity: error}
          annotations:
            summary: A promoted bundle cannot be loaded, so an older one is serving
            runbook: docs/runbooks.md#judderbundledamaged
