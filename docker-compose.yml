# The loop with Redis, Prometheus and Grafana. To replay your own traces:
#
#   TANDEM_TRACES=/path/to/traces.zip docker compose up
#
# To add the media gateway:
#
#   TANDEM_ORIGIN=http://media.example docker compose --profile gateway up
name: tandem

x-environment: &environment
  TANDEM_HOST: 0.0.0.0
  TANDEM_SDL: redis://redis:6379
  TANDEM_A1: http://xapp:8081
  # Ports are published on loopback only, so this network needs no token.
  TANDEM_TRUSTED_NETWORK: "true"
  TANDEM_ALLOWED_HOSTS: rapp,xapp,emulator
  TANDEM_SEED: ${TANDEM_SEED:-0}

x-service: &service
  build: .
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-probe: &probe
  interval: 5s
  timeout: 5s
  start_period: 60s

services:
  redis:
    image: redis:7
    # Each write reaches the disk before it is acknowledged.
    command: [redis-server, --appendonly, "yes", --appendfsync, always]
    restart: unless-stopped
    volumes: [redis:/data]
    healthcheck:
      <<: *probe
      test: [CMD, redis-cli, ping]

  rapp:
    <<: *service
    command: [rapp]
    depends_on: [redis]
    environment:
      <<: *environment
      TANDEM_PUBLIC_URL: http://rapp:8080
      TANDEM_SIGNALS: ${TANDEM_SIGNALS:-conservative}
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *probe
      test: [CMD, python, -m, tandem_ric.probe, "8080"]

  xapp:
    <<: *service
    command: [xapp]
    depends_on: [redis]
    environment:
      <<: *environment
      TANDEM_NOTIFY_HOSTS: rapp
      TANDEM_SLICER: ${TANDEM_SLICER:-duac}
    ports: ["127.0.0.1:8081:8081", "127.0.0.1:8083:8083"]
    healthcheck:
      <<: *probe
      test: [CMD, python, -m, tandem_ric.probe, "8081"]

  emulator:
    <<: *service
    command: [emulator]
    depends_on: [xapp]
    environment:
      <<: *environment
      TANDEM_E2: xapp:8083
      TANDEM_SCENARIO: ${TANDEM_SCENARIO:-default}
      TANDEM_SPEED: ${TANDEM_SPEED:-1}
      TANDEM_LOAD: ${TANDEM_LOAD:-}
      # The traces keep their path under /mnt, since folder names tell their application.
      TANDEM_TRACES: ${TANDEM_TRACES:+/mnt/${TANDEM_TRACES:-}}
    volumes:
      - type: bind
        source: ${TANDEM_TRACES:-./examples}
        target: /mnt/${TANDEM_TRACES:-unused}
        read_only: true
      - ./examples:/home/tandem/examples:ro
    ports: ["127.0.0.1:8082:8082"]
    healthcheck:
      <<: *probe
      test: [CMD, python, -m, tandem_ric.probe, "8082"]

  gateway:
    <<: *service
    profiles: [gateway]
    command: [gateway]
    depends_on: [xapp]
    environment:
      <<: *environment
      TANDEM_METRICS_HOST: 0.0.0.0
      TANDEM_ALLOWED_HOSTS: gateway
      TANDEM_ORIGIN: ${TANDEM_ORIGIN:-}
      TANDEM_UE_SUBNET: ${TANDEM_UE_SUBNET:-}
      TANDEM_UE_ADDRESSES: ${TANDEM_UE_ADDRESSES:-}
    volumes: ["./examples:/home/tandem/examples:ro"]
    # The media port is the only one that may face UEs.
    ports: ["${TANDEM_MEDIA_HOST:-127.0.0.1}:8084:8084", "127.0.0.1:8085:8085"]
    healthcheck:
      <<: *probe
      test: [CMD, python, -m, tandem_ric.probe, "8085"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    depends_on: [prometheus]
    environment:
      # Anyone on this machine may look, and there is no admin account to guess the password of.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/slas.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  redis:
  prometheus:
