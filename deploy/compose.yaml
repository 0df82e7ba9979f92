# A fleet on one machine: docker compose -f deploy/compose.yaml up --detach
name: crawlerproj

x-program: &program
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  # Other settings, and the variables that logins and webhooks name.
  env_file: [{path: settings.env, required: false}]
  environment:
    REDIS_URL: redis://redis:6379
    MONGO_URI: mongodb://mongo:27017/crawlerproj
  # The packs, the search index and secret.key, which both services need.
  volumes: ["home:/var/lib/crawlerproj"]
  networks: [default, stores]
  depends_on:
    redis: {condition: service_healthy}
    mongo: {condition: service_healthy}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  worker:
    <<: *program
    command: [worker, --processes, "${PROCESSES:-1}"]
    stop_grace_period: 90s  # A drain waits for open requests.

  serve:
    <<: *program
    command: [serve, --host, 0.0.0.0, --no-link]
    ports: ["127.0.0.1:8000:8000"]

  redis:
    image: redis:8
    command: [redis-server, --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    networks: [stores]
    healthcheck: {test: [CMD, redis-cli, ping], interval: 5s}
    restart: unless-stopped

  mongo:
    image: ${MONGO_IMAGE:-mongo:8.0}
    # This turns off the allocator's caches for each CPU, with which MongoDB 8 refuses to start on
    # Linux 6.19 to 7.0.13.
    environment: {GLIBC_TUNABLES: glibc.pthread.rseq=1}
    volumes: ["mongo:/data/db"]
    networks: [stores]
    healthcheck:
      test: [CMD, mongosh, --quiet, --eval, "db.adminCommand('ping')"]
      interval: 10s
      start_period: 60s
    restart: unless-stopped

networks:
  # The servers have no passwords, so they publish no ports and join no other network.
  stores: {internal: true}

volumes:
  home:
  mongo:
  redis:
