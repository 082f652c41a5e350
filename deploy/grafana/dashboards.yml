apiVersion: 1
providers:
  - { name: ladderlog, type: file, options: { path: /etc/grafana/dashboards } }
