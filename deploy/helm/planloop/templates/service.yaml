apiVersion: v1
kind: Service
metadata:
  name: {{ include "planloop.name" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "planloop.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "planloop.gatewaySelector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
