# Gives planloop a configuration file, which names further models and coding agents:
#
#   AGENTS="claude-code codex" PLANLOOP_CONFIG=/path/to/planloop.toml docker compose --file deploy/compose.yaml \
#     --file deploy/compose.sandbox.yaml --file deploy/compose.config.yaml up --build
#
# AGENTS are installed into the image as it is built, each under its own licence. Further models' keys go in .env.
# The container's user, 65532, must be able to read the file.
services:
  planloop:
    environment:
      PLANLOOP_CONFIG: /etc/planloop/config.toml
    volumes:
      - type: bind
        source: ${PLANLOOP_CONFIG:?set it to the absolute path of a TOML file}
        target: /etc/planloop/config.toml
        read_only: true
