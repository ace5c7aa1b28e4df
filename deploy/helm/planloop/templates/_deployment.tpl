{{/*
A gateway's or a pool's Deployment, and its autoscaler. Takes:
  root       the chart's context
  component  the end of its name
  role       `gateway` or `worker`
  values     the gateway's or the pool's values
  settings   the settings that the chart decides for it
  secrets    its secret settings beyond the stores' and the models', and whether each is optional
  account    the ServiceAccount whose token it gets, if any
*/}}
{{- define "planloop.deployment" -}}
{{- $root := .root }}
{{- $all := $root.Values }}
{{- $release := include "planloop.name" $root }}
{{- $name := printf "%s-%s" $release .component }}
{{- $isGateway := eq .role "gateway" }}
{{- $drain := .values.drainSeconds | default 0 | int }}
{{- $confined := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- $shared := dict
  "PLANLOOP_DATA_DIR" "/tmp/planloop"
  "PLANLOOP_CACHE_DIR" "/var/cache/planloop"
  "PLANLOOP_WARM_CACHE_MB" $all.cache.warmMb
  "PLANLOOP_MAX_HISTORY_MB" $all.cache.historyMb
  "PLANLOOP_RUN_IMAGES" (join "," $all.runs.allowedImages)
  "PLANLOOP_NOTIFY_HOSTS" (join "," $all.notifyHosts)
  "PLANLOOP_REPO_ACCESS" $all.repoAccess
  "PLANLOOP_CONFIG" "/etc/planloop/config.toml"
  "PLANLOOP_ENVIRONMENTS" "/etc/planloop/environments.toml"
  "PLANLOOP_PUBLIC_URL" (include "planloop.publicUrl" $root)
  "PLANLOOP_MAX_RUNS" $all.runs.max }}
{{- /* Roles must agree on the first, and the others decide which secrets a gateway gets. */}}
{{- range $key, $place := dict "PLANLOOP_REPO_ACCESS" "repoAccess" "PLANLOOP_OAUTH_CLIENT_ID" "signIn.forge" "PLANLOOP_OIDC_CLIENT_ID" "signIn.oidc" }}
{{- if or (hasKey $all.settings $key) (hasKey $.values.settings $key) }}
{{- fail (printf "%s belongs in %s, not in settings" $key $place) }}
{{- end }}
{{- end }}
{{- $settings := mergeOverwrite $shared .settings $all.settings .values.settings }}
{{- $modelSecrets := include "planloop.modelSecrets" $root | fromJson }}
{{- range keys $modelSecrets }}
{{- if hasKey $settings . }}
{{- fail (printf "%s is a model's secret, so it belongs in existingSecret or secretRefs, not in settings" .) }}
{{- end }}
{{- end }}
{{- $secrets := mergeOverwrite (dict "DATABASE_URL" false "REDIS_URL" false) $modelSecrets .secrets }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $root.Release.Namespace }}
  labels:
    {{- include "planloop.labels" $root | nindent 4 }}
    app.kubernetes.io/component: {{ .component }}
spec:
  {{- if not .values.autoscaling.enabled }}
  replicas: {{ .values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "planloop.selector" $root | nindent 6 }}
      app.kubernetes.io/component: {{ .component }}
  template:
    metadata:
      labels:
        {{- include "planloop.labels" $root | nindent 8 }}
        app.kubernetes.io/component: {{ .component }}
      annotations:
        kubectl.kubernetes.io/default-container: {{ .role }}
        # The files are read at start, so a change must replace the Pods.
        planloop/config: {{ toJson $all.config | sha256sum | quote }}
        planloop/environments: {{ toJson $all.environments | sha256sum | quote }}
        {{- with .values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ .account | default $release }}
      automountServiceAccountToken: {{ not (empty .account) }}
      # A Service's links would be PLANLOOP_* variables, which are read as settings.
      enableServiceLinks: false
      # A worker takes up to 10 s to stop, and a gateway 6 s.
      terminationGracePeriodSeconds: {{ add $drain 20 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- with $all.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .values "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      {{- if $isGateway }}
      initContainers:
        # Left to itself, the kubelet would make the folder of the subPath below as root.
        - name: warm-cache
          image: {{ include "planloop.image" $root | quote }}
          imagePullPolicy: {{ $all.image.pullPolicy }}
          command: [mkdir, -p, /var/cache/planloop/.warm]
          resources: {{ toJson .values.resources }}
          securityContext: {{ toJson $confined }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /var/cache/planloop}
      {{- end }}
      containers:
        - name: {{ .role }}
          image: {{ include "planloop.image" $root | quote }}
          imagePullPolicy: {{ $all.image.pullPolicy }}
          args: [{{ .role }}]
          env:
            {{- range $key, $value := $settings }}
            - name: {{ $key }}
              {{- /* JSON keeps a large number from becoming 2e+07; `$$` keeps Kubernetes from expanding `$(NAME)`. */}}
              value: {{ kindIs "string" $value | ternary $value (toJson $value) | replace "$" "$$" | quote }}
            {{- end }}
            {{- range $key, $optional := $secrets }}
            {{- $ref := get $all.secretRefs $key | default (dict "name" $all.existingSecret "key" $key "optional" $optional) }}
            - name: {{ $key }}
              valueFrom:
                secretKeyRef: {{ toJson $ref }}
            {{- end }}
          ports:
            - name: {{ ternary "http" "metrics" $isGateway }}
              containerPort: 8080
          # The port opens once migrations are done.
          startupProbe:
            httpGet: {path: /healthz, port: 8080}
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: 8080}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: {{ ternary "/readyz" "/healthz" $isGateway }}, port: 8080}
            periodSeconds: 2
            timeoutSeconds: 3
          {{- if $drain }}
          lifecycle:
            preStop:
              sleep: {seconds: {{ $drain }}}
          {{- end }}
          resources: {{ toJson .values.resources }}
          securityContext: {{ toJson $confined }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /var/cache/planloop, readOnly: {{ $isGateway }}}
            {{- if $isGateway }}
            - {name: cache, mountPath: /var/cache/planloop/.warm, subPath: .warm}
            {{- end }}
            - {name: files, mountPath: /etc/planloop, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- range $all.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: cache
          persistentVolumeClaim:
            claimName: {{ $all.cache.existingClaim | default (printf "%s-cache" $release) }}
        - name: files
          projected:
            sources:
              - configMap: {name: {{ $release }}-config}
              - configMap: {name: {{ $release }}-environments}
        - name: tmp
          emptyDir: {}
        {{- range $all.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- with .values.autoscaling }}
{{- if .enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  namespace: {{ $root.Release.Namespace }}
  labels:
    {{- include "planloop.labels" $root | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .targetCpuPercent }}}
{{- end }}
{{- end }}
{{- end }}
