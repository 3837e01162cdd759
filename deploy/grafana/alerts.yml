# Written by deploy/generate.py from deploy/prometheus/alerts.yml.
apiVersion: 1
groups:
- orgId: 1
  name: judder-machines
  folder: judder
  interval: 10s
  rules:
  - uid: JudderMachineFault
    title: JudderMachineFault
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: "max by (sensor, incident, level, reason) (\n  max_over_time(judder_incident[2m])\n  or ALERTS{alertname=\"\
          JudderMachineFault\", alertstate=\"firing\"} and on () judder:sensors_unwatched\n)"
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 10s
    noDataState: OK
    execErrState: Error
    labels:
      severity: critical
    annotations:
      summary: '{{ $labels.sensor }} is getting worse ({{ $labels.level }}): {{ $labels.reason }}'
      runbook: docs/runbooks.md#juddermachinefault
  - uid: JudderMachineChanged
    title: JudderMachineChanged
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: "max by (sensor, notice, reason) (\n  max_over_time(judder_notice[2m])\n  or ALERTS{alertname=\"JudderMachineChanged\"\
          , alertstate=\"firing\"} and on () judder:sensors_unwatched\n)"
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 10s
    noDataState: OK
    execErrState: Error
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.sensor }} has changed, and is no louder: {{ $labels.reason }}'
      runbook: docs/runbooks.md#juddermachinechanged
  - uid: JudderHardImpact
    title: JudderHardImpact
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: max by (sensor) (max_over_time(judder_impact_ms2[2m]))
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 10s
    noDataState: OK
    execErrState: Error
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.sensor }} took a blow of {{ $values.A.Value | printf "%.0f" }} m/s²'
      runbook: docs/runbooks.md#judderhardimpact
  - uid: JudderSensorFault
    title: JudderSensorFault
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: "max by (sensor, reason) (\n  max_over_time(judder_concern{verdict=\"sensor_fault\"}[2m])\n  or ALERTS{alertname=\"\
          JudderSensorFault\", alertstate=\"firing\"} and on () judder:sensors_unwatched\n)"
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 3m
    noDataState: OK
    execErrState: Error
    labels:
      severity: critical
    annotations:
      summary: 'The sensor {{ $labels.sensor }} is at fault: {{ $labels.reason }}'
      runbook: docs/runbooks.md#juddersensorfault
  - uid: JudderSensorSilent
    title: JudderSensorSilent
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: "max by (sensor) (\n  max_over_time(judder_overdue_seconds[2m])\n  or last_over_time(judder_overdue_seconds[1d])\n\
          \    and on (sensor) ALERTS{alertname=\"JudderSensorSilent\", alertstate=\"firing\"}\n    and on () judder:sensors_unwatched\n\
          )"
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 3m
    noDataState: OK
    execErrState: Error
    labels:
      severity: critical
    annotations:
      summary: '{{ $labels.sensor }} should be reporting, and has been silent for {{ $values.A.Value | humanizeDuration }}'
      runbook: docs/runbooks.md#juddersensorsilent
  - uid: JudderBaselineDoesNotFit
    title: JudderBaselineDoesNotFit
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: max by (sensor, verdict, reason) (max_over_time(judder_concern{verdict=~"unfamiliar|no_model"}[2m]))
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 30m
    noDataState: OK
    execErrState: Error
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.sensor }} stays {{ $labels.verdict }}: {{ $labels.reason }}'
      runbook: docs/runbooks.md#judderbaselinedoesnotfit
- orgId: 1
  name: judder-pipeline
  folder: judder
  interval: 10s
  rules:
  - uid: JudderPipelineLagging
    title: JudderPipelineLagging
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: sum by (service) (judder_lag_messages) > 60 * sum by (service) (rate(judder_messages_total[5m])) > 1000
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 10m
    noDataState: OK
    execErrState: Error
    labels:
      severity: critical
    annotations:
      summary: '{{ $labels.service }} is more than a minute behind, by {{ $values.A.Value | humanize }} messages'
      runbook: docs/runbooks.md#judderpipelinelagging
  - uid: JudderPipelineStalled
    title: JudderPipelineStalled
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: "count by (service) (\n  (judder_lag_messages > 0 and rate(judder_messages_total[2m]) == 0)\n  or increase(judder_retries_total[2m])\
          \ > 2\n)"
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 2m
    noDataState: OK
    execErrState: Error
    labels:
      severity: critical
    annotations:
      summary: '{{ $labels.service }} has work and does none, or keeps waiting for a server'
      runbook: docs/runbooks.md#judderpipelinestalled
  - uid: JudderPartitionsUnworked
    title: JudderPartitionsUnworked
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: max by (service) (judder_partitions) - sum by (service) (judder_partitions_worked) > 0
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 3m
    noDataState: OK
    execErrState: Error
    labels:
      severity: critical
    annotations:
      summary: No {{ $labels.service }} works on {{ $values.A.Value }} of its partitions
      runbook: docs/runbooks.md#judderpartitionsunworked
  - uid: JudderMessagesLost
    title: JudderMessagesLost
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: "count by (service) (\n  increase(judder_lost_messages_total[1h]) > 0\n  or (judder_lost_messages_total > 0\
          \ unless judder_lost_messages_total offset 1h)\n)"
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 10s
    noDataState: OK
    execErrState: Error
    labels:
      severity: critical
    annotations:
      summary: Kafka deleted messages before {{ $labels.service }} had read them
      runbook: docs/runbooks.md#juddermessageslost
  - uid: JudderMqttUnread
    title: JudderMqttUnread
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: max by (client) (judder_mqtt_subscribed) == 0
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 3m
    noDataState: OK
    execErrState: Error
    labels:
      severity: critical
    annotations:
      summary: No gateway holds the MQTT session {{ $labels.client }}
      runbook: docs/runbooks.md#juddermqttunread
  - uid: JudderMqttSlowed
    title: JudderMqttSlowed
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: max(rate(judder_mqtt_slowed_seconds_total[5m])) > 0.5
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 10m
    noDataState: OK
    execErrState: Error
    labels:
      severity: critical
    annotations:
      summary: A sensor stays over its limit, and holds up all that comes over MQTT
      runbook: docs/runbooks.md#juddermqttslowed
  - uid: JudderServiceDown
    title: JudderServiceDown
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: absent(judder_messages_total{service="features"}) or label_replace(absent(judder_sensors), "service", "scorer",
          "", "") or absent(judder_messages_total{service="gateway"}) or absent(judder_messages_total{service="recorder"})
          or absent(judder_messages_total{service="archiver"})
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 3m
    noDataState: OK
    execErrState: Error
    labels:
      severity: critical
    annotations:
      summary: No {{ $labels.service }} answers Prometheus
      runbook: docs/runbooks.md#judderservicedown
  - uid: JudderMessagesRejected
    title: JudderMessagesRejected
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: sum by (service) (increase(judder_rejected_total[15m])) > 0
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 5m
    noDataState: OK
    execErrState: Error
    labels:
      severity: error
    annotations:
      summary: '{{ $labels.service }} has refused about {{ $values.A.Value | printf "%.0f" }} messages in 15 minutes'
      runbook: docs/runbooks.md#juddermessagesrejected
  - uid: JudderRetrainingFailed
    title: JudderRetrainingFailed
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: max(judder_retraining_failed) > 0
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 5m
    noDataState: OK
    execErrState: Error
    labels:
      severity: error
    annotations:
      summary: The last retraining had an error, or was killed
      runbook: docs/runbooks.md#judderretrainingfailed
  - uid: JudderBundleDamaged
    title: JudderBundleDamaged
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: max(judder_damaged_bundles) > 0
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 5m
    noDataState: OK
    execErrState: Error
    labels:
      severity: error
    annotations:
      summary: A promoted bundle cannot be loaded, so an older one is serving
      runbook: docs/runbooks.md#judderbundledamaged
  - uid: JudderRegistryUnreadable
    title: JudderRegistryUnreadable
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: max(judder_registry_unreadable) > 0
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 5m
    noDataState: OK
    execErrState: Error
    labels:
      severity: error
    annotations:
      summary: The registry is absent or cannot be read, so the last known bundles serve
      runbook: docs/runbooks.md#judderregistryunreadable
  - uid: JudderWeakTopics
    title: JudderWeakTopics
    condition: B
    data:
    - refId: A
      datasourceUid: judder-prometheus
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        expr: max(judder_weak_topics) > 0
        instant: true
        range: false
    - refId: B
      datasourceUid: __expr__
      model:
        refId: B
        type: math
        expression: is_number($A)
    for: 15m
    noDataState: OK
    execErrState: Error
    labels:
      severity: warning
    annotations:
      summary: A topic has fewer partitions or replicas than it should
      runbook: docs/runbooks.md#judderweaktopics
