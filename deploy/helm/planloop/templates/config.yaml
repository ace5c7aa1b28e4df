{{- /* The schema cannot tell a mistyped name in secretRefs from that of a further model's key. */}}
{{- $known := concat (include "planloop.modelSecrets" . | fromJson | keys) (list
  "DATABASE_URL" "REDIS_URL" "PLANLOOP_ADMIN_TOKEN" "PLANLOOP_WEBHOOK_SECRET"
  "PLANLOOP_OAUTH_CLIENT_SECRET" "PLANLOOP_OIDC_CLIENT_SECRET"
  "GITHUB_TOKEN" "GITHUB_APP_ID" "GITHUB_APP_PRIVATE_KEY") }}
{{- range keys .Values.secretRefs }}
{{- if not (has . $known) }}
{{- fail (printf "secretRefs has %s, which is no secret setting, and which no model in config names" .) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "planloop.name" . }}-config
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "planloop.labels" . | nindent 4 }}
data:
  config.toml: |
    {{- include "planloop.configFile" . | trim | nindent 4 }}
