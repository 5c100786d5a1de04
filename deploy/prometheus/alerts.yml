# Example alerts on `matrixctl metrics`, for Prometheus's rule_files. docs/monitoring.md says how to collect the metrics.
# The thresholds suit a host that is scraped every minute.
groups:
  - name: matrixd
    rules:
      # A collector's file stays as it was when the daemon stops answering, so its age is the sign.
      - alert: MatrixdDown
        expr: time() - matrixd_metrics_timestamp_seconds > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The daemon on {{ $labels.instance }} has stopped giving metrics, or their collection has stopped.

      # The first part names a host whose metrics have gone. The second is for when there never were any.
      - alert: MatrixdMetricsMissing
        expr: |
          (max_over_time(matrixd_metrics_timestamp_seconds[1d]) unless matrixd_metrics_timestamp_seconds)
          or absent_over_time(matrixd_metrics_timestamp_seconds[1d])
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Prometheus gets no metrics of matrixd{{ with $labels.instance }} from {{ . }}{{ end }}.

      - alert: MatrixdQueueStalled
        expr: matrixd_queue_stalled == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No job can start on {{ $labels.instance }}. `matrixctl status` says why.

      - alert: MatrixdQueueLeftPaused
        expr: matrixd_queue_paused == 1
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: The queue on {{ $labels.instance }} has been paused for four hours.

      - alert: MatrixdJobWaitsTooLong
        expr: |
          time() - matrixd_queue_oldest_wait_start_timestamp_seconds > 6 * 3600
          unless ignoring (executor) matrixd_queue_paused == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A job of {{ $labels.instance }} has waited six hours for the executor {{ $labels.executor }}.

      - alert: MatrixdDeviceHeldTooLong
        expr: matrixd_device_busy{holder="hold"} == 1
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: A hold or debug command has had {{ $labels.device }} on {{ $labels.instance }} for four hours.

      # A gate that fails is a job that worked.
      - alert: MatrixdJobsFailing
        expr: |
          sum without (outcome) (increase(matrixd_jobs_total{outcome="failed"}[6h])) > 2.5
          unless sum without (outcome) (increase(matrixd_jobs_total{outcome=~"pass|fail|incomplete"}[6h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Jobs of {{ $labels.instance }} keep failing on the executor {{ $labels.executor }}, and none gets to a gate.

      - alert: MatrixdScheduleFailed
        expr: matrixd_schedule_last_outcome{outcome="failure"} == 1
        labels: {severity: warning}
        annotations:
          summary: The latest run of {{ $labels.schedule }} on {{ $labels.instance }} measured nothing.

      # This and the next need no knowledge of a schedule's period, and cover one that has never succeeded.
      - alert: MatrixdScheduleNotSucceeding
        expr: time() - matrixd_schedule_pending_since_timestamp_seconds > 24 * 3600
        labels: {severity: critical}
        annotations:
          summary: The runs of {{ $labels.schedule }} on {{ $labels.instance }} have failed or hung for a day.

      - alert: MatrixdScheduleNotStarting
        expr: |
          matrixd_schedule_next_run_timestamp_seconds + 3600
          < ignoring (schedule) group_left () matrixd_metrics_timestamp_seconds
        labels: {severity: warning}
        annotations:
          summary: A run of {{ $labels.schedule }} on {{ $labels.instance }} was due an hour ago, and has not begun.

      - alert: MatrixdLeaseCommandFailing
        expr: increase(matrixd_lease_commands_total{command="before", outcome="failed"}[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: The command before a lease of {{ $labels.device }} on {{ $labels.instance }} failed, so nothing was measured.

      - alert: MatrixdDeviceUnrestored
        expr: matrixd_device_unrestored == 1
        labels: {severity: warning}
        annotations:
          summary: The command after a lease of {{ $labels.device }} on {{ $labels.instance }} has not passed, so its clocks may still be locked.

      - alert: MatrixdDiskNearlyFull
        expr: matrixd_disk_free_bytes / matrixd_disk_size_bytes < 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The disk of matrixd's state on {{ $labels.instance }} has under 5% free.
