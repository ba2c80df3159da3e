{{/* Short enough that the StatefulSet's revision label fits in 63 characters. */}}
{{- define "tandem.name" -}}
{{ contains "tandem" .Release.Name | ternary .Release.Name (print .Release.Name "-tandem") | replace "." "-" | trunc 46 | trimSuffix "-" }}
{{- end }}

{{/* Each service that is installed, and its HTTP port. */}}
{{- define "tandem.services" -}}
rapp: 8080
xapp: 8081
{{ if .Values.emulator.enabled }}emulator: 8082{{ end }}
{{ if .Values.gateway.origin }}gateway: 8085{{ end }}
{{- end }}

{{- define "tandem.tokensSecret" -}}
{{ .Values.tokens.existingSecret | default (print (include "tandem.name" .) "-tokens") }}
{{- end }}

{{- define "tandem.redisSecret" -}}
{{ .Values.redis.existingSecret | default (print (include "tandem.name" .) "-redis") }}
{{- end }}

{{- define "tandem.hasMonitorCrd" -}}
{{ if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/ServiceMonitor" }}true{{ end }}
{{- end }}

{{/* The templates below take (list $ COMPONENT). An empty component selects the whole release. */}}
{{- define "tandem.selector" -}}
app.kubernetes.io/name: tandem
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "tandem.metadata" -}}
{{- $root := first . -}}
name: {{ include "tandem.name" $root }}-{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "tandem.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{/* A workload's selector and pod template, up to its containers. */}}
{{- define "tandem.pod" -}}
{{- $root := first . }}
{{- $values := get $root.Values (last .) }}
{{- $uid := eq (last .) "redis" | ternary 999 10001 -}}
selector:
  matchLabels: {{- include "tandem.selector" . | nindent 4 }}
template:
  metadata:
    labels: {{- include "tandem.selector" . | nindent 6 }}
    {{- with $values.podAnnotations }}
    annotations: {{- toYaml . | nindent 6 }}
    {{- end }}
  spec:
    automountServiceAccountToken: false
    # A Service named tandem or tandem-e2 would otherwise add TANDEM_* variables.
    enableServiceLinks: false
    securityContext:
      runAsNonRoot: true
      runAsUser: {{ $uid }}
      runAsGroup: {{ $uid }}
      fsGroup: {{ $uid }}
      seccompProfile: { type: RuntimeDefault }
    {{- with $root.Values.image.pullSecrets }}
    imagePullSecrets: {{- toYaml . | nindent 6 }}
    {{- end }}
    {{- with pick $values "nodeSelector" "tolerations" }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{/* What every container has. */}}
{{- define "tandem.container" -}}
{{- $root := first . }}
{{- $values := get $root.Values (last .) }}
{{- $image := $root.Values.image -}}
image: {{ $values.image | default (print $image.repository ":" ($image.tag | default $root.Chart.AppVersion)) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{- toYaml $values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* Takes (list $ SECRET KEY), and gives the value in the cluster, or else a new one. */}}
{{- define "tandem.keptSecret" -}}
{{- $stored := lookup "v1" "Secret" (first .).Release.Namespace (index . 1) -}}
{{ dig "data" (last .) "" $stored | b64dec | default (randAlphaNum 40) }}
{{- end }}
