{{- $signIn := .Values.signIn }}
{{- $settings := dict "PLANLOOP_LISTEN" "0.0.0.0:8080" "PLANLOOP_ALLOWED_USERS" (join "," $signIn.allowedUsers) }}
{{- $secrets := dict "PLANLOOP_ADMIN_TOKEN" false "PLANLOOP_WEBHOOK_SECRET" true }}
{{- if $signIn.forge.clientId }}
{{- $_ := set $settings "PLANLOOP_OAUTH_CLIENT_ID" $signIn.forge.clientId }}
{{- $_ := set $secrets "PLANLOOP_OAUTH_CLIENT_SECRET" false }}
{{- else if eq .Values.repoAccess "forge" }}
{{- fail "repoAccess is forge, so users must link their accounts, but signIn.forge.clientId is not set" }}
{{- end }}
{{- if or $signIn.oidc.issuer $signIn.oidc.clientId }}
{{- $_ := set $settings "PLANLOOP_OIDC_ISSUER" (required "signIn.oidc.issuer is not set" $signIn.oidc.issuer) }}
{{- $_ := set $settings "PLANLOOP_OIDC_CLIENT_ID" (required "signIn.oidc.clientId is not set" $signIn.oidc.clientId) }}
{{- $_ := set $secrets "PLANLOOP_OIDC_CLIENT_SECRET" false }}
{{- end }}
{{- include "planloop.deployment" (dict
  "root" .
  "component" "gateway"
  "role" "gateway"
  "values" .Values.gateway
  "settings" $settings
  "secrets" $secrets) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "planloop.name" . }}-gateway
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "planloop.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "planloop.gatewaySelector" . | nindent 6 }}
