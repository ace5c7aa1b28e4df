apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "planloop.name" . }}-environments
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "planloop.labels" . | nindent 4 }}
data:
  environments.toml: {{ toToml .Values.environments | quote }}
