# For `promtool test rules`. Time starts at 0. The host `well` must never be named.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 5m
tests:
  - name: a daemon that is down, and a host that is no longer scraped
    interval: 5m
    input_series:
      - {series: 'matrixd_metrics_timestamp_seconds{instance="well"}', values: 0+300x12}
      - {series: 'matrixd_metrics_timestamp_seconds{instance="dead"}', values: 0 300 600+0x10}
      - {series: 'matrixd_metrics_timestamp_seconds{instance="gone"}', values: 0 300 600 stale}
      # A stale file's schedules are not late as well.
      - {series: 'matrixd_schedule_next_run_timestamp_seconds{instance="dead", schedule="night"}', values: 900+0x12}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 15m, exp_samples: []}
    alert_rule_test:
      - alertname: MatrixdDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: dead, severity: critical}
            exp_annotations: {summary: "The daemon on dead has stopped giving metrics, or their collection has stopped."}
      - alertname: MatrixdMetricsMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: gone, severity: critical}
            exp_annotations: {summary: Prometheus gets no metrics of matrixd from gone.}

  - name: no metrics at all
    interval: 5m
    input_series:
      - {series: up, values: 1+0x6}
    alert_rule_test:
      - alertname: MatrixdMetricsMissing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Prometheus gets no metrics of matrixd.}

  - name: every other alert, after a day
    interval: 5m
    input_series:
      - {series: 'matrixd_metrics_timestamp_seconds{instance="well"}', values: 0+300x300}
      - {series: 'matrixd_queue_stalled{instance="well"}', values: 0+0x300}
      - {series: 'matrixd_queue_paused{instance="well"}', values: 0+0x290 1+0x10}
      - {series: 'matrixd_queue_oldest_wait_start_timestamp_seconds{instance="well", executor="local"}', values: 0+0x300}
      - {series: 'matrixd_device_busy{instance="well", device="cpu", holder="job"}', values: 1+0x300}
      - {series: 'matrixd_jobs_total{instance="well", executor="local", outcome="failed"}', values: 0+1x300}
      - {series: 'matrixd_jobs_total{instance="well", executor="local", outcome="fail"}', values: 0+1x300}
      - {series: 'matrixd_schedule_last_outcome{instance="well", schedule="night", outcome="regression"}', values: 1+0x300}
      - {series: 'matrixd_schedule_pending_since_timestamp_seconds{instance="well", schedule="night"}', values: 80000+0x300}
      - {series: 'matrixd_schedule_next_run_timestamp_seconds{instance="well", schedule="night"}', values: 600000+0x300}
      - {series: 'matrixd_lease_commands_total{instance="well", device="cpu", command="before", outcome="failed"}', values: 7+0x300}
      - {series: 'matrixd_device_unrestored{instance="well", device="cpu"}', values: 0+0x300}
      - {series: 'matrixd_disk_free_bytes{instance="well"}', values: 6+0x300}
      - {series: 'matrixd_disk_size_bytes{instance="well"}', values: 100+0x300}

      - {series: 'matrixd_metrics_timestamp_seconds{instance="ill"}', values: 0+300x300}
      - {series: 'matrixd_queue_stalled{instance="ill"}', values: 1+0x300}
      - {series: 'matrixd_queue_paused{instance="ill"}', values: 0+0x300}
      - {series: 'matrixd_queue_paused{instance="paused"}', values: 1+0x300}
      - {series: 'matrixd_queue_oldest_wait_start_timestamp_seconds{instance="ill", executor="local"}', values: 0+0x300}
      - {series: 'matrixd_device_busy{instance="ill", device="cpu", holder="hold"}', values: 1+0x300}
      - {series: 'matrixd_jobs_total{instance="ill", executor="local", outcome="failed"}', values: 0+0x280 3+0x20}
      - {series: 'matrixd_jobs_total{instance="ill", executor="local", outcome="pass"}', values: 9+0x300}
      - {series: 'matrixd_schedule_last_outcome{instance="ill", schedule="night", outcome="failure"}', values: 1+0x300}
      - {series: 'matrixd_schedule_pending_since_timestamp_seconds{instance="ill", schedule="night"}', values: 0+0x300}
      - {series: 'matrixd_schedule_next_run_timestamp_seconds{instance="ill", schedule="night"}', values: 80000+0x300}
      - {series: 'matrixd_lease_commands_total{instance="ill", device="cpu", command="before", outcome="failed"}', values: 0+0x295 1+0x5}
      - {series: 'matrixd_device_unrestored{instance="ill", device="cpu"}', values: 1+0x300}
      - {series: 'matrixd_disk_free_bytes{instance="ill"}', values: 4+0x300}
      - {series: 'matrixd_disk_size_bytes{instance="ill"}', values: 100+0x300}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="MatrixdQueueStalled", instance="ill"}', value: 1}
          - {labels: '{alertname="MatrixdQueueLeftPaused", instance="paused"}', value: 1}
          - {labels: '{alertname="MatrixdJobWaitsTooLong", instance="ill"}', value: 1}
          - {labels: '{alertname="MatrixdDeviceHeldTooLong", instance="ill"}', value: 1}
          - {labels: '{alertname="MatrixdJobsFailing", instance="ill"}', value: 1}
          - {labels: '{alertname="MatrixdScheduleFailed", instance="ill"}', value: 1}
          - {labels: '{alertname="MatrixdScheduleNotSucceeding", instance="ill"}', value: 1}
          - {labels: '{alertname="MatrixdScheduleNotStarting", instance="ill"}', value: 1}
          - {labels: '{alertname="MatrixdLeaseCommandFailing", instance="ill"}', value: 1}
          - {labels: '{alertname="MatrixdDeviceUnrestored", instance="ill"}', value: 1}
          - {labels: '{alertname="MatrixdDiskNearlyFull", instance="ill"}', value: 1}
