{{- if not .Values.cache.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "planloop.name" . }}-cache
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "planloop.labels" . | nindent 4 }}
spec:
  accessModes: [{{ .Values.cache.accessMode }}]
  {{- with .Values.cache.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.cache.size }}
{{- end }}
