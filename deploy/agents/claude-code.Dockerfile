# Claude Code, under Anthropic's terms, for an agent's `image`. From the repository's root:
#
#   docker build --file deploy/agents/claude-code.Dockerfile --tag planloop-claude-code deploy/agents

FROM node:22-bookworm-slim AS install
# Of claude-agent-acp, which brings Claude Code. By default, the one in install.sh.
ARG CLAUDE_ACP_VERSION
COPY install.sh /
RUN sh /install.sh claude-code

# planloop copies the folder with a program of its own, so the image needs nothing else.
FROM scratch
COPY --from=install /opt/planloop-agent /opt/planloop-agent
