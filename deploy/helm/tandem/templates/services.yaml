{{- range $service, $port := include "tandem.services" . | fromYaml }}
---
apiVersion: v1
kind: Service
metadata: {{- include "tandem.metadata" (list $ $service) | nindent 2 }}
spec:
  selector: {{- include "tandem.selector" (list $ $service) | nindent 4 }}
  ports:
    - { name: http, port: {{ $port }}, targetPort: http }
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "tandem.metadata" (list $ "e2") | nindent 2 }}
  {{- with .Values.e2.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.e2.type }}
  # An xApp is unready while Redis is down, but it still controls cells.
  publishNotReadyAddresses: true
  selector: {{- include "tandem.selector" (list $ "xapp") | nindent 4 }}
  ports:
    - { name: e2, port: 8083, targetPort: e2 }
{{- if .Values.gateway.origin }}
---
apiVersion: v1
kind: Service
metadata: {{- include "tandem.metadata" (list $ "media") | nindent 2 }}
  {{- with .Values.media.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.media.type }}
  # A UE is known by its address, and its player is followed by one replica.
  sessionAffinity: ClientIP
  {{- if ne .Values.media.type "ClusterIP" }}
  externalTrafficPolicy: Local
  {{- end }}
  selector: {{- include "tandem.selector" (list $ "gateway") | nindent 4 }}
  ports:
    - { name: media, port: 8084, targetPort: media }
{{- end }}
