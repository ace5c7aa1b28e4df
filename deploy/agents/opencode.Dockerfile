# opencode, under its own licence, for an agent's `image`. From the repository's root:
#
#   docker build --file deploy/agents/opencode.Dockerfile --tag planloop-opencode deploy/agents

FROM node:22-bookworm-slim AS install
RUN apt-get update && apt-get install --yes --no-install-recommends ripgrep
# By default, the one in install.sh.
ARG OPENCODE_VERSION
COPY install.sh /
RUN sh /install.sh opencode

# planloop copies the folder with a program of its own, so the image needs nothing else.
FROM scratch
COPY --from=install /opt/planloop-agent /opt/planloop-agent
