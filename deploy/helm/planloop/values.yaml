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
#   the forge: GITHUB_TOKEN, or GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY; optionally PLANLOOP_WEBHOOK_SECRET
existingSecret: planloop
# Any of those that another Secret holds, as in `DATABASE_URL: {name: postgres-app, key: uri}`.
secretRefs: {}

# The address for people. By default that of the Ingress, or else http://localhost:8080, for `kubectl port-forward`.
publicUrl: ""

# Other settings, for gateways and workers alike, as in `PLANLOOP_MODEL: openai/qwen3-coder`.
# ANTHROPIC_WORKSPACE_ID, HTTPS_PROXY and NO_PROXY go here. Runs get their variables from `environments` instead.
settings:
  PLANLOOP_LOG_FORMAT: json

# Each repository's image, set-up command and variables, by "owner/name", "owner/*" or "*". A run can read them all.
#   acme/api:
#     image: rust:1.95
#     setup: cargo fetch
#     env: {CARGO_HOME: /work/home/cargo}
environments: {}

# The repository cache, which workers write and gateways read.
cache:
  existingClaim: ""
  storageClass: ""
  # ReadWriteOnce will do if every gateway and worker is on one node.
  accessMode: ReadWriteMany
  # Leave room above PLANLOOP_CACHE_MB (20 GB), at which eviction starts.
  size: 30Gi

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
    limits: {memory: 1Gi}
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
  # Runs at a time.
  max: 4
  # Limits for each run.
  cpu: "2"
  memory: 4Gi
  # Both the limit on ephemeral storage and the request, so a run waits for a node with this much unclaimed.
  disk: 20Gi
  # As for gVisor or Kata.
  runtimeClass: ""
  networkPolicy:
    enabled: true
    # Lets runs reach public addresses, as package downloads need.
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
