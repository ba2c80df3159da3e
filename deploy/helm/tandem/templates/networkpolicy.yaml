{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $own := dict "podSelector" (dict "matchLabels" (include "tandem.selector" (list $ "") | fromYaml)) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "tandem.metadata" (list $ "ingress") | nindent 2 }}
spec:
  {{- toYaml $own | nindent 2 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{- list $own | toYaml | nindent 8 }}
    {{- with $policy.httpFrom }}
    - from: {{- toYaml . | nindent 8 }}
      ports:
        {{- range include "tandem.services" $ | fromYaml }}
        - port: {{ . }}
        {{- end }}
    {{- end }}
    {{- with $policy.e2From }}
    - from: {{- toYaml . | nindent 8 }}
      ports: [{ port: 8083 }]
    {{- end }}
    {{- with $policy.mediaFrom }}
    - from: {{- toYaml . | nindent 8 }}
      ports: [{ port: 8084 }]
    {{- end }}
{{- end }}
