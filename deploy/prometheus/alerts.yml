groups:
  - name: ladderlog
    rules:
      - alert: LadderlogProcessDown
        expr: up{job="ladderlog"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer"
      - alert: LadderlogServerUnreachable
        expr: ladderlog_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The {{ $labels.part }} cannot be used; run `ladderlog doctor`"
      - alert: LadderlogFlowStopped
        expr: max by (flow) (ladderlog_running) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No process is running {{ $labels.flow }}"
      - alert: LadderlogFlowRestarting
        expr: increase(ladderlog_restarts_total[15m]) > 10
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.flow }} keeps starting again; see its log"
      - alert: LadderlogLagging
        expr: sum by (flow) (max by (flow, topic, partition) (ladderlog_lag)) > 100000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.flow }} is far behind"
      - alert: LadderlogBoardsStale
        expr: min by (game) (ladderlog_age_seconds) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The boards of {{ $labels.game }} are out of date"
      - alert: LadderlogGameInTrouble
        expr: max by (game, part) (ladderlog_trouble) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.game }} has trouble with its {{ $labels.part }}; run `ladderlog doctor`"
      - alert: LadderlogVerifyFailed
        expr: min by (game) (ladderlog_verify_ok) == 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.game }} differs from its log; run `ladderlog verify --repair`"
      - alert: LadderlogVerifyOverdue
        expr: min by (game) (ladderlog_verify_age_seconds) > 2 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.game }} has not been verified for two days"
      - alert: LadderlogManyRejects
        expr: sum(rate(ladderlog_rejects_total[10m])) > 0.01 * (sum(rate(ladderlog_entries_total[10m])) or vector(0))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 1% of records are rejected; see `ladderlog rejects`"
      - alert: LadderlogManyHeld
        expr: sum by (game) (rate(ladderlog_entries_total{verdict="held"}[30m])) > 0.01 * sum by (game) (rate(ladderlog_entries_total[30m]))
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Over 1% of the results of {{ $labels.game }} are held"
      - alert: LadderlogLongWaits
        expr: histogram_quantile(0.95, sum by (game, mode, le) (rate(ladderlog_wait_seconds_bucket[10m]))) > 60
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Tickets for {{ $labels.mode }} wait over a minute"
      - alert: LadderlogArchiveFailing
        expr: increase(ladderlog_archive_failures_total[15m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "A closed season cannot be archived"
      - alert: LadderlogErasureNotPurged
        expr: ladderlog_unpurged_seconds > 30 * 86400
        labels: { severity: warning }
        annotations:
          summary: "An erasure has waited 30 days; run `ladderlog purge {{ $labels.game }}`"
      - alert: LadderlogRedisFillingUp
        expr: ladderlog_redis_memory_bytes / (ladderlog_redis_memory_limit_bytes > 0) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.server }} lacks the room for a refill"
      - alert: LadderlogReplicaBehind
        expr: ladderlog_redis_replica_lag_bytes > 50e6
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.replica }} is behind its primary"
