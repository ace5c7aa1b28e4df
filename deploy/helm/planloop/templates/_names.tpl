{{/* Short enough to take a pool's name within a label's 63 characters. */}}
{{- define "planloop.name" -}}
{{- ternary .Release.Name (printf "%s-planloop" .Release.Name) (contains "planloop" .Release.Name) | trunc 35 | trimSuffix "-" -}}
{{- end }}

{{/* Namespaces belong to the whole cluster, so the release's own is part of the name. */}}
{{- define "planloop.runsNamespace" -}}
{{- $parts := list .Release.Namespace .Release.Name | uniq | join "-" | trunc 58 | trimSuffix "-" -}}
{{- .Values.runs.namespace | default (printf "%s-runs" $parts) -}}
{{- end }}

{{- define "planloop.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "planloop.publicUrl" -}}
{{- if .Values.publicUrl -}}
{{ .Values.publicUrl }}
{{- else if .Values.ingress.enabled -}}
http{{ if .Values.ingress.tlsSecret }}s{{ end }}://{{ .Values.ingress.host }}
{{- else -}}
http://localhost:8080
{{- end -}}
{{- end }}

{{- define "planloop.selector" -}}
app.kubernetes.io/name: planloop
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "planloop.gatewaySelector" -}}
{{ include "planloop.selector" . }}
app.kubernetes.io/component: gateway
{{- end }}

{{- define "planloop.labels" -}}
{{ include "planloop.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}
