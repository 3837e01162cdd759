# Written by deploy/generate.py from deploy/prometheus/alerts.yml.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: judder}
spec:
  # Only `critical` pages. The per-sensor rules look back two minutes, so that a restart does not resolve them.
  # While nobody watches a sensor its series are absent, which is no news of it: its alert then holds itself up.
  groups:
    - name: judder-machines
      rules:
        - record: judder:sensors_unwatched
          expr: count(ALERTS{alertname=~"JudderPartitionsUnworked|JudderServiceDown", service=~"features|scorer"})
        - alert: JudderMachineFault
          expr: >-
            max by (sensor, incident, level, reason) (
              max_over_time(judder_incident[2m])
              or ALERTS{alertname="JudderMachineFault", alertstate="firing"} and on () judder:sensors_unwatched
            )
          for: 10s
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.sensor }} is getting worse ({{ $labels.level }}): {{ $labels.reason }}"
            runbook: docs/runbooks.md#juddermachinefault
        - alert: JudderMachineChanged
          expr: >-
            max by (sensor, notice, reason) (
              max_over_time(judder_notice[2m])
              or ALERTS{alertname="JudderMachineChanged", alertstate="firing"} and on () judder:sensors_unwatched
            )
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
          expr: >-
            max by (sensor, reason) (
              max_over_time(judder_concern{verdict="sensor_fault"}[2m])
              or ALERTS{alertname="JudderSensorFault", alertstate="firing"} and on () judder:sensors_unwatched
            )
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: "The sensor {{ $labels.sensor }} is at fault: {{ $labels.reason }}"
            runbook: docs/runbooks.md#juddersensorfault
        - alert: JudderSensorSilent
          expr: >-
            max by (sensor) (
              max_over_time(judder_overdue_seconds[2m])
              or last_over_time(judder_overdue_seconds[1d])
                and on (sensor) ALERTS{alertname="JudderSensorSilent", alertstate="firing"}
                and on () judder:sensors_unwatched
            )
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
        - alert: JudderPartitionsUnworked
          expr: max by (service) (judder_partitions) - sum by (service) (judder_partitions_worked) > 0
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: "No {{ $labels.service }} works on {{ $value }} of its partitions"
            runbook: docs/runbooks.md#judderpartitionsunworked
        - alert: JudderMessagesLost
          # A loss is found as a worker starts, so its counter may never have been seen at zero.
          expr: >-
            count by (service) (
              increase(judder_lost_messages_total[1h]) > 0
              or (judder_lost_messages_total > 0 unless judder_lost_messages_total offset 1h)
            )
          for: 10s
          labels: {severity: critical}
          annotations:
            summary: "Kafka deleted messages before {{ $labels.service }} had read them"
            runbook: docs/runbooks.md#juddermessageslost
        - alert: JudderMqttUnread
          expr: max by (client) (judder_mqtt_subscribed) == 0
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: "No gateway holds the MQTT session {{ $labels.client }}"
            runbook: docs/runbooks.md#juddermqttunread
        - alert: JudderMqttSlowed
          expr: max(rate(judder_mqtt_slowed_seconds_total[5m])) > 0.5
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: A sensor stays over its limit, and holds up all that comes over MQTT
            runbook: docs/runbooks.md#juddermqttslowed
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
        - alert: JudderRegistryUnreadable
          expr: max(judder_registry_unreadable) > 0
          for: 5m
          labels: {severity: error}
          annotations:
            summary: The registry is absent or cannot be read, so the last known bundles serve
            runbook: docs/runbooks.md#judderregistryunreadable
        - alert: JudderWeakTopics
          expr: max(judder_weak_topics) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A topic has fewer partitions or replicas than it should
            runbook: docs/runbooks.md#judderweaktopics
