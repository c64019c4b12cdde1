# The service and its workers on Postgres; docs/jobs.md explains it.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 24) JUDGE_SERVICE_KEYS=$(openssl rand -hex 24)
#   docker compose up --build --scale worker=3

name: judge-service

x-environment: &environment
  JUDGE_DATABASE_URL: postgresql://judge:${POSTGRES_PASSWORD:?set it to letters and digits}@postgres/judge
  # These are passed on from your shell, or from a .env file, where they are set.
  JUDGE_MODEL:
  JUDGE_URL:
  JUDGE_API_KEY:
  JUDGE_CONCURRENCY:
  JUDGE_IMAGE_HOSTS:
  JUDGE_LISTED_MODELS:
  ANTHROPIC_API_KEY:
  GEMINI_API_KEY:
  OPENAI_API_KEY:

x-process: &process
  build: .
  restart: unless-stopped
  stop_grace_period: 45s # time to finish the calls in hand
  depends_on:
    postgres:
      condition: service_healthy

services:
  api:
    <<: *process
    environment:
      <<: *environment
      JUDGE_SERVICE_KEYS: ${JUDGE_SERVICE_KEYS:?set it to the keys that callers will send}
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *process
    command: [worker]
    environment: *environment
    healthcheck:
      disable: true # the image's own check is of the HTTP port
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: judge
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      # Over TCP, since the server that runs during the first set-up listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, judge]
      interval: 2s
      retries: 30
    volumes:
      - postgres:/var/lib/postgresql/data

volumes:
  postgres:
