# The service and its workers on Postgres; docs/jobs.md explains it.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 24) JUDGE_SERVICE_KEYS=$(openssl rand -hex 24)
#   docker compose up --build --scale worker=3

name: judge-service

x-environment: &environment
  JUDGE_DATABASE_URL: postgresql://judge:${POSTGRES_PASSWORD:?set it to letters and digits}@postgres/judge
  # These are passed on from your shell, where they are set. Put any other variable in .env.
  JUDGE_API_KEY:
  JUDGE_BUDGET:
  JUDGE_CONCURRENCY:
  JUDGE_ESCALATE:
  JUDGE_ESCALATE_BELOW:
  JUDGE_IMAGE_HOSTS:
  JUDGE_JOB_KEEP_DAYS:
  JUDGE_JOB_WAIT_SECONDS:
  JUDGE_LISTED_MODELS:
  JUDGE_MARKS:
  JUDGE_MAX_BATCH_SAMPLES:
  JUDGE_MAX_BODY_BYTES:
  JUDGE_MAX_BODY_PAUSE_SECONDS:
  JUDGE_MAX_HEADER_SECONDS:
  JUDGE_MAX_HELD_BYTES:
  JUDGE_MAX_JOBS:
  JUDGE_MAX_JOB_CALLS:
  JUDGE_MAX_JOB_SAMPLES:
  JUDGE_MAX_QUEUE:
  JUDGE_MAX_REQUEST_CALLS:
  JUDGE_MAX_TOKENS:
  JUDGE_MAX_UPLOAD_BYTES:
  JUDGE_MODEL:
  JUDGE_OFFLINE:
  JUDGE_BEGINS_IN_THINKING:
  JUDGE_OPTION:
  JUDGE_OWNERS:
  JUDGE_PRICE:
  JUDGE_REASONING_EFFORT:
  JUDGE_REPEATS:
  JUDGE_RPM:
  JUDGE_SHARE_CACHE:
  JUDGE_PLUGINS:
  JUDGE_SPLIT:
  JUDGE_TEMPERATURE:
  JUDGE_TIMEOUT:
  JUDGE_TRIES:
  JUDGE_URL:
  JUDGE_WORKER_TIMEOUT_SECONDS:
  ANTHROPIC_API_KEY:
  AZURE_API_KEY:
  AZURE_API_VERSION:
  GEMINI_API_KEY:
  OPENAI_API_KEY:
  OPENROUTER_API_KEY:

x-process: &process
  build: .
  restart: unless-stopped
  env_file:
    - {path: .env, required: false}
  stop_grace_period: 5m # A call may take 120 s, and the requests in flight finish before the jobs' calls do.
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
