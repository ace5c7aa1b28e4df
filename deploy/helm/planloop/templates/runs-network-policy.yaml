{{- $policy := .Values.runs.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "planloop.name" . }}-runs
  namespace: {{ include "planloop.runsNamespace" . }}
  labels:
    {{- include "planloop.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: planloop-run
  # With no ingress rule, nothing can connect to a run.
  policyTypes: [Ingress, Egress]
  egress:
    - to: {{ toJson $policy.dns }}
      ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
          podSelector:
            matchLabels:
              {{- include "planloop.gatewaySelector" . | nindent 14 }}
      ports:
        - {protocol: TCP, port: 8080}
    {{- if $policy.allowPublic }}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except:
              - 10.0.0.0/8
              - 100.64.0.0/10
              - 127.0.0.0/8
              # Link-local, where clouds serve a node's credentials.
              - 169.254.0.0/16
              - 172.16.0.0/12
              - 192.0.0.0/24
              - 192.168.0.0/16
              - 198.18.0.0/15
              - 224.0.0.0/3
              {{- range $policy.except }}
              - {{ quote . }}
              {{- end }}
    {{- end }}
    {{- range $policy.extraEgress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
