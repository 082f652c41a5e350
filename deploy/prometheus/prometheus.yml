global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: ladderlog
    static_configs:
      - targets: ["flows:9100", "api:9100"]
