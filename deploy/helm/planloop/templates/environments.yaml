{{- /* Helm reads every number as a float, and would write 2.0. */}}
{{- $environments := deepCopy .Values.environments }}
{{- range $environments }}
{{- if .approvals }}
{{- $_ := set . "approvals" (int .approvals) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "planloop.name" . }}-environments
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "planloop.labels" . | nindent 4 }}
data:
  environments.toml: {{ toToml $environments | quote }}
