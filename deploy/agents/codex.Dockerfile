# Codex, under its own licence, for an agent's `image`. From the repository's root:
#
#   docker build --file deploy/agents/codex.Dockerfile --tag planloop-codex deploy/agents

FROM node:22-bookworm-slim AS install
# Of codex-acp, and of Codex. By default, those in install.sh.
ARG CODEX_ACP_VERSION
ARG CODEX_VERSION
COPY install.sh /
RUN sh /install.sh codex

# planloop copies the folder with a program of its own, so the image needs nothing else.
FROM scratch
COPY --from=install /opt/planloop-agent /opt/planloop-agent
