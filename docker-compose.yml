# The whole stack on one machine. See docs/operators/running.md.
name: ladderlog

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      CLUSTER_ID: ladderlog-composition-A
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:29092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:29092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:29092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --maxmemory-policy, noeviction, --appendonly, "yes"]
    volumes: ["redis:/data"]
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  flows: &ladderlog
    build: { context: ., dockerfile: deploy/Dockerfile }
    command: [run, --metrics, "0.0.0.0:9100", --verify-every, "24"]
    restart: unless-stopped
    stop_grace_period: 20s
    read_only: true
    tmpfs: [/tmp]
    environment:
      LADDERLOG_KAFKA: kafka:29092
      LADDERLOG_REDIS: redis://redis:6379
      LADDERLOG_SECRET: ${LADDERLOG_SECRET:-}
      LADDERLOG_KEYS: ${LADDERLOG_KEYS:-}
      LADDERLOG_LOG_FORMAT: json
    volumes:
      - ${LADDERLOG_FOLDER:-./examples/league}:/home/ladderlog:ro
      - data:/data
    depends_on:
      kafka: { condition: service_healthy }
      redis: { condition: service_healthy }

  api: # it does not start without LADDERLOG_KEYS
    <<: *ladderlog
    command: [serve, --host, 0.0.0.0, --metrics, "0.0.0.0:9100"]
    ports: ["127.0.0.1:8000:8000"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/datasources.yml:/etc/grafana/provisioning/datasources/ladderlog.yml:ro
      - ./deploy/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/ladderlog.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/ladderlog.json:ro

volumes:
  kafka:
  redis:
  data:
  prometheus:
