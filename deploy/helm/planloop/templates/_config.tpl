{{/*
The file of PLANLOOP_CONFIG. Helm reads every number as a float, so its own toToml can write 64000.0, which is no count
of tokens, and which a model's server may refuse in `options`.
*/}}
{{- define "planloop.configFile" -}}
{{- $config := .Values.config }}
{{- include "planloop.tomlLines" (pick $config "default_agent") }}
{{- range $section := list "models" "agents" }}
{{- range $name, $table := get $config $section | default dict }}
[{{ $section }}.{{ toJson $name }}]
{{- include "planloop.tomlLines" $table }}
{{- end }}
{{- end }}
{{- with $config.roles }}
[roles]
{{- include "planloop.tomlLines" . }}
{{- end }}
{{- end }}

{{- define "planloop.tomlLines" -}}
{{- range $key, $value := . }}
{{ $key }} = {{ include "planloop.tomlValue" $value }}
{{- end }}
{{- end }}

{{/* JSON's strings and numbers are TOML's too. */}}
{{- define "planloop.tomlValue" -}}
{{- $value := . }}
{{- $parts := list }}
{{- if kindIs "map" $value }}
{{- range $key, $inner := $value }}
{{- $parts = append $parts (printf "%s = %s" (toJson $key) (include "planloop.tomlValue" $inner)) }}
{{- end }}
{{- printf "{%s}" (join ", " $parts) }}
{{- else if kindIs "slice" $value }}
{{- range $value }}
{{- $parts = append $parts (include "planloop.tomlValue" .) }}
{{- end }}
{{- printf "[%s]" (join ", " $parts) }}
{{- else if kindIs "invalid" $value }}
{{- fail "config holds a null, which TOML cannot express" }}
{{- else }}
{{- toJson $value }}
{{- end }}
{{- end }}

{{/* The models' secret variables, and whether each is optional, as JSON. */}}
{{- define "planloop.modelSecrets" -}}
{{- $secrets := dict "ANTHROPIC_API_KEY" true "OPENAI_API_KEY" true "PLANLOOP_MODEL_HEADERS" true }}
{{- range .Values.config.models }}
{{- range pick . "key_env" "headers_env" }}
{{- $_ := set $secrets . false }}
{{- end }}
{{- end }}
{{- toJson $secrets }}
{{- end }}
