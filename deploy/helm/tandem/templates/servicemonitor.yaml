{{- if and .Values.serviceMonitor.enabled (include "tandem.hasMonitorCrd" .) }}
{{- $metadata := include "tandem.metadata" (list $ "metrics") | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- merge $metadata (pick .Values.serviceMonitor "labels") | toYaml | nindent 2 }}
spec:
  # The jobs are rapp, xapp, emulator and gateway, as under Docker Compose.
  jobLabel: app.kubernetes.io/component
  selector:
    matchLabels: {{- include "tandem.selector" (list $ "") | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      authorization:
        credentials: { name: {{ include "tandem.tokensSecret" . | quote }}, key: read-token }
{{- end }}
