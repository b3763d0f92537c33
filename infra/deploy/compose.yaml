# With REDIS_PASSWORD (letters and digits) and OPENAI_API_KEY set:
#   docker compose -f infra/deploy/compose.yaml up --scale worker=4
#   export EVOFLEET_REDIS_URL=redis://:$REDIS_PASSWORD@localhost:6379/0
name: evofleet

x-evofleet: &evofleet
  image: evofleet
  build:
    context: ../..
    dockerfile: infra/deploy/Dockerfile
  init: true
  restart: unless-stopped
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: valkey/valkey:9
    command: [valkey-server, --appendonly, "yes", --maxmemory, 2gb, --maxmemory-policy, noeviction,
      --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep PONG]
      interval: 2s
    ports: ["127.0.0.1:6379:6379"]
    volumes: [data:/data]
    restart: unless-stopped

  scheduler:
    <<: *evofleet
    command: [scheduler]
    environment:
      EVOFLEET_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
    ports: ["127.0.0.1:9464:9464"]

  worker:
    <<: *evofleet
    command: [worker]
    environment:
      EVOFLEET_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
      # Those without a value are passed on where they are set.
      EVOFLEET_ALLOW_MODULES:
      EVOFLEET_ALLOW_ENDPOINTS:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
    stop_grace_period: 330s # a call's default deadline, and a little more

volumes:
  data:
