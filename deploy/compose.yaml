# planloop with Postgres and Redis on one host. From the repository's root, with your keys in .env:
#
#   docker compose --file deploy/compose.yaml up --build
#
# Compose expands `$` in .env, which cuts a secret short. Put single quotes around any value that has one.
#
# Every setting in .env reaches planloop. A notification target in another container is at a private address, so name it
# there in PLANLOOP_NOTIFY_HOSTS.
#
# For a team, put a proxy with TLS in front of port 8080, and set PLANLOOP_PUBLIC_URL in .env. The forge and an OpenID
# provider must each have one address that both browsers and this container can reach, so not localhost.
#
# For coding agents or further models, see compose.config.yaml.
# For a private certificate authority, see compose.ca.yaml.
# Runs are refused until the container may build their sandbox: see compose.sandbox.yaml.
name: planloop

services:
  planloop:
    image: planloop
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        AGENTS: ${AGENTS:-}
    env_file: ../.env
    environment:
      # These two are reachable over the `stores` network alone, which a sandboxed run is not part of.
      DATABASE_URL: postgres://planloop:${POSTGRES_PASSWORD:-planloop}@postgres/planloop
      REDIS_URL: redis://redis
      PLANLOOP_DATA_DIR: /var/lib/planloop
      PLANLOOP_LISTEN: 0.0.0.0:8080
    ports:
      - 127.0.0.1:8080:8080
    networks: [default, stores]
    volumes:
      - planloop:/var/lib/planloop
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy
    # Workers take up to 10 s to stop, and the gateway 6 s after them.
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: planloop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-planloop}
    networks: [stores]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that sets up a new database listens on its socket alone, and then restarts.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, planloop]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7
    # Postgres holds every job, so Redis keeps nothing.
    command: [redis-server, --save, "", --appendonly, "no"]
    networks: [stores]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

networks:
  stores:
    internal: true

volumes:
  planloop:
  postgres:
