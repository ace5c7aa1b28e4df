# For gateways, and for pools without the runs queue. It has no rights.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "planloop.name" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "planloop.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "planloop.name" . }}-runs
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "planloop.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "planloop.name" . }}-runs
  namespace: {{ include "planloop.runsNamespace" . }}
  labels:
    {{- include "planloop.labels" . | nindent 4 }}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, delete]
  # A run's Secret is owned by its Job, and goes with it.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # Only an event says why a Job has no Pod.
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "planloop.name" . }}-runs
  namespace: {{ include "planloop.runsNamespace" . }}
  labels:
    {{- include "planloop.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "planloop.name" . }}-runs
subjects:
  - kind: ServiceAccount
    name: {{ include "planloop.name" . }}-runs
    namespace: {{ .Release.Namespace }}
