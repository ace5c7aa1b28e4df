# The image that deploy/Dockerfile builds. Runs get their runner from it too.
image:
  repository: planloop
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets, which must exist in the runs' namespace as well.
  pullSecrets: []

# A Secret whose keys are named as the settings are. Each role is given only the keys that it needs.
#   required: DATABASE_URL, REDIS_URL, PLANLOOP_ADMIN_TOKEN
#   the model: ANTHROPIC_API_KEY or OPENAI_API_KEY; optionally PLANLOOP_MODEL_HEADERS, a JSON object
#   further models: each variable that `config` names in key_env or headers_env
#   the forge: GITHUB_TOKEN, or GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY; optionally PLANLOOP_WEBHOOK_SECRET
#   signing in: PLANLOOP_OAUTH_CLIENT_SECRET and PLANLOOP_OIDC_CLIENT_SECRET, each if `signIn` has its client
existingSecret: planloop
# Any of those that another Secret holds, as in `DATABASE_URL: {name: postgres-app, key: uri}`.
secretRefs: {}

# The address for people. By default that of the Ingress, or else http://localhost:8080, for `kubectl port-forward`.
publicUrl: ""

# Ways to sign in besides tokens and links. Gateways call the forge and the provider for that.
signIn:
  # Who may join: logins on the forge, "org/*", "@mail.domain" or mail addresses.
  allowedUsers: []
  # An OAuth application on the forge, which leads back to <public URL>/sign-in/forge.
  forge:
    clientId: ""
  # A client of an OpenID provider, which leads back to <public URL>/sign-in/oidc.
  oidc:
    issuer: ""
    clientId: ""

# `shared`: every user may do what the forge credential may. `forge`: each may do what their own account may, which
# needs signIn.forge.
repoAccess: shared

# Days after which a finished task loses its logs, patches and histories. 0 keeps them.
retentionDays: 0

# The hosts at private addresses that users' notifications may go to, as in "ntfy.tools.svc" or "10.1.2.3:8080".
notifyHosts: []

# Other settings, for gateways and workers alike, as in `PLANLOOP_MODEL: openai/qwen3-coder`.
# ANTHROPIC_WORKSPACE_ID, PLANLOOP_MODEL_VISION, HTTPS_PROXY and NO_PROXY go here. Runs get their variables from
# `environments` instead.
settings:
  PLANLOOP_LOG_FORMAT: json

# Further models, coding agents and roles: the file of PLANLOOP_CONFIG, as YAML. A run can read its agent's `env`, so
# keep secrets out of that. deploy/agents has the recipes for an agent's `image`.
#   default_agent: claude
#   models:
#     quick: {id: anthropic/claude-haiku-5-5, price: [1, 5]}
#     gpt: {id: openai-responses/gpt-6.2-sol, key_env: CODEX_KEY}
#     local: {id: openai/qwen3-coder, base_url: "http://ollama.ai.svc:11434/v1", vision: false}
#   agents:
#     claude: {kind: claude-code, image: "registry.example/planloop-claude-code:1"}
#     codex: {kind: codex, model: gpt, image: "registry.example/planloop-codex:1"}
#   roles: {consent: quick, summary: quick}
config: {}

# Each repository's settings, by "owner/name", "owner/*" or "*". They win over its own .planloop.toml, key by key and
# variable by variable. A run can read them all.
#   acme/api:
#     image: rust:1.95
#     setup: cargo fetch
#     env: {CARGO_HOME: /work/home/cargo}
#     verify: [cargo test]
#     cache_key: [Cargo.lock]
#     scope: ask
#     agent: codex
#     approvals: 2
#     pull_title: "feat: {title}"
environments: {}

# One volume for the repository cache, which workers write and gateways read, and the warm cache, which gateways write.
cache:
  existingClaim: ""
  storageClass: ""
  # ReadWriteOnce will do if every gateway and worker is on one node.
  accessMode: ReadWriteMany
  # Each cache makes room only after it has grown, so leave some above PLANLOOP_CACHE_MB (20 GB) and warmMb together.
  size: 45Gi
  # What set-up commands leave is kept up to this size, and one entry up to half of it. 0 keeps nothing.
  warmMb: 10240
  # Above this size of history, a repository's runs get a shallow checkout.
  historyMb: 1024

gateway:
  replicas: 2
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 6
    targetCpuPercent: 70
  # A stopping gateway serves for this long, while the Service and the Ingress stop sending it requests.
  drainSeconds: 5
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    # A run's new LFS content, up to 100 MB, passes through memory.
    limits: {memory: 2Gi}
  settings: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

workers:
  # What a pool has unless it says otherwise.
  defaults:
    replicas: 1
    autoscaling:
      enabled: false
      minReplicas: 1
      maxReplicas: 4
      targetCpuPercent: 70
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 2Gi}
    settings: {}
    podAnnotations: {}
    nodeSelector: {}
    tolerations: []
    affinity: {}
  # One Deployment each. Every queue needs a pool; only a pool with `runs` can reach the Kubernetes API.
  pools:
    general:
      queues: [repos, forge, summaries]
    runs:
      queues: [runs]

runs:
  # By default <namespace>-<release>-runs, or <release>-runs if the two are the same. Whoever can create Jobs in a
  # namespace can read its Secrets through them, so keep nothing else there.
  namespace: ""
  # Creates it, with the `restricted` Pod Security profile enforced.
  createNamespace: true
  # Runs at a time. A proof counts as one.
  max: 4
  # The images that a repository may name in its .planloop.toml, whole or as their start and *, as in "node:*".
  allowedImages: []
  # Limits for each run, with its coding agent.
  cpu: "2"
  memory: 4Gi
  # Both the limit on ephemeral storage and the request, so a run waits for a node with this much unclaimed.
  disk: 20Gi
  # As for gVisor or Kata.
  runtimeClass: ""
  networkPolicy:
    enabled: true
    # Lets runs reach public addresses, as package downloads need. Without it, workers too fetch submodules from the
    # forge alone.
    allowPublic: true
    # More IPv4 ranges that do not count as public, as when the cluster's own addresses are.
    except: []
    # Where the cluster's DNS is.
    dns:
      - namespaceSelector:
          matchLabels: {kubernetes.io/metadata.name: kube-system}
        podSelector:
          matchLabels: {k8s-app: kube-dns}
    # More egress rules, as for a package mirror.
    extraEgress: []

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  # The Secret with the host's certificate. If TLS ends elsewhere, set publicUrl instead.
  tlsSecret: ""
  annotations: {}

# For gateways and workers, as for a private certificate authority. The file replaces the image's authorities, so it
# must hold the public ones too if the model or the forge has a public certificate.
#   settings: {SSL_CERT_FILE: /etc/ca/bundle.pem}
#   extraVolumes: [{name: ca, configMap: {name: ca}}]
#   extraVolumeMounts: [{name: ca, mountPath: /etc/ca, readOnly: true}]
extraVolumes: []
extraVolumeMounts: []
