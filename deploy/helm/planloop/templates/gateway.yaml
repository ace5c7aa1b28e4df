{{- include "planloop.deployment" (dict
  "root" .
  "component" "gateway"
  "role" "gateway"
  "values" .Values.gateway
  "settings" (dict "PLANLOOP_LISTEN" "0.0.0.0:8080")
  "secrets" (dict "PLANLOOP_ADMIN_TOKEN" false "PLANLOOP_WEBHOOK_SECRET" true)) }}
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
