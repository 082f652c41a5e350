rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'ladderlog_verify_ok{game="arena"}', values: "1x4 0x5" }
      - { series: 'ladderlog_redis_memory_bytes{server="a"}', values: "60x30" }
      - { series: 'ladderlog_redis_memory_limit_bytes{server="a"}', values: "100x30" }
      - { series: 'ladderlog_redis_memory_bytes{server="without a limit"}', values: "60x30" }
      - { series: 'ladderlog_redis_memory_limit_bytes{server="without a limit"}', values: "0x30" }
      - { series: 'ladderlog_trouble{game="arena", part="archive"}', values: "1x5" }
      - { series: 'ladderlog_unpurged_seconds{game="arena"}', values: "2591900+60x5" }
    alert_rule_test:
      - { eval_time: 1m, alertname: LadderlogErasureNotPurged, exp_alerts: [] }
      - eval_time: 3m
        alertname: LadderlogErasureNotPurged
        exp_alerts:
          - exp_labels: { game: arena, severity: warning }
            exp_annotations:
              summary: An erasure has waited 30 days; run `ladderlog purge arena`
      - eval_time: 3m
        alertname: LadderlogGameInTrouble
        exp_alerts:
          - exp_labels: { game: arena, part: archive, severity: critical }
            exp_annotations:
              summary: arena has trouble with its archive; run `ladderlog doctor`
      - { eval_time: 3m, alertname: LadderlogVerifyFailed, exp_alerts: [] }
      - eval_time: 6m
        alertname: LadderlogVerifyFailed
        exp_alerts:
          - exp_labels: { game: arena, severity: critical }
            exp_annotations:
              summary: arena differs from its log; run `ladderlog verify --repair`
      - eval_time: 20m
        alertname: LadderlogRedisFillingUp
        exp_alerts:
          - exp_labels: { server: a, severity: warning }
            exp_annotations: { summary: a lacks the room for a refill }
