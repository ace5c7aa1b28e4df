{{- $name := include "planloop.name" . }}
{{- $settings := dict
  "PLANLOOP_METRICS_LISTEN" "0.0.0.0:8080"
  "PLANLOOP_RETENTION_DAYS" .Values.retentionDays
  "PLANLOOP_RUNNER" "kubernetes"
  "PLANLOOP_RUNNER_NAMESPACE" (include "planloop.runsNamespace" .)
  "PLANLOOP_RUNNER_GATEWAY_URL" (printf "http://%s.%s.svc:%d" $name .Release.Namespace (int .Values.service.port))
  "PLANLOOP_RUNNER_IMAGE" (include "planloop.image" .)
  "PLANLOOP_RUNNER_PULL_POLICY" .Values.image.pullPolicy
  "PLANLOOP_RUNNER_PULL_SECRETS" (join "," .Values.image.pullSecrets)
  "PLANLOOP_RUNNER_RUNTIME_CLASS" .Values.runs.runtimeClass
  "PLANLOOP_RUNNER_CPU" .Values.runs.cpu
  "PLANLOOP_RUNNER_MEMORY" .Values.runs.memory
  "PLANLOOP_RUNNER_DISK" .Values.runs.disk }}
{{- /* A run can write a submodule's address, which a worker then fetches, outside the runs' NetworkPolicy. */}}
{{- if and .Values.runs.networkPolicy.enabled (not .Values.runs.networkPolicy.allowPublic) }}
{{- $_ := set $settings "PLANLOOP_RUN_NETWORK" "off" }}
{{- end }}
{{- $served := list }}
{{- range $pool, $own := .Values.workers.pools }}
{{- if $own }}
{{- $served = concat $served $own.queues }}
---
{{- include "planloop.deployment" (dict
  "root" $
  "component" (printf "worker-%s" $pool)
  "role" "worker"
  "values" (mergeOverwrite (deepCopy $.Values.workers.defaults) $own)
  "settings" (mergeOverwrite (dict "PLANLOOP_QUEUES" (join "," $own.queues)) $settings)
  "secrets" (dict "GITHUB_TOKEN" true "GITHUB_APP_ID" true "GITHUB_APP_PRIVATE_KEY" true)
  "account" (ternary (printf "%s-runs" $name) "" (has "runs" $own.queues))) }}
{{- end }}
{{- end }}
{{- range list "repos" "forge" "runs" "summaries" }}
{{- if not (has . $served) }}
{{- fail (printf "No pool in workers.pools serves the queue %s" .) }}
{{- end }}
{{- end }}
