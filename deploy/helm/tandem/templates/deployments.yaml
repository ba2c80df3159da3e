{{- $name := include "tandem.name" . }}
{{- $tokens := include "tandem.tokensSecret" . }}
{{- range $service, $port := include "tandem.services" . | fromYaml }}
{{- $this := list $ $service }}
{{- $values := get $.Values $service }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tandem.metadata" $this | nindent 2 }}
spec:
  {{- if eq $service "emulator" }}
  # Two emulators would be one E2 node, and keep taking its session from each other.
  replicas: 1
  strategy: { type: Recreate }
  {{- else }}
  {{- if not ($values.autoscaling).enabled }}
  replicas: {{ $values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  {{- end }}
  {{- include "tandem.pod" $this | nindent 2 }}
      terminationGracePeriodSeconds: 15
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tandem.selector" $this | nindent 14 }}
      initContainers:
        # numba ignores a cache that it cannot write to, and the image is read-only.
        - name: kernels
          {{- include "tandem.container" $this | nindent 10 }}
          command: [cp, -R, /var/cache/tandem/., /kernels]
          volumeMounts:
            - { name: kernels, mountPath: /kernels }
      containers:
        - name: {{ $service }}
          {{- include "tandem.container" $this | nindent 10 }}
          args: [{{ $service }}]
          ports:
            - { name: http, containerPort: {{ $port }} }
            {{- if eq $service "xapp" }}
            - { name: e2, containerPort: 8083 }
            {{- else if eq $service "gateway" }}
            - { name: media, containerPort: 8084 }
            {{- end }}
          env:
            - { name: TANDEM_HOST, value: 0.0.0.0 }
            - name: TANDEM_TOKEN
              valueFrom: { secretKeyRef: { name: {{ quote $tokens }}, key: token } }
            - name: TANDEM_READ_TOKEN
              valueFrom: { secretKeyRef: { name: {{ quote $tokens }}, key: read-token } }
            {{- if eq $service "xapp" }}
            - { name: TANDEM_NOTIFY_HOSTS, value: {{ join "," $.Values.notifyHosts | quote }} }
            {{- else }}
            - { name: TANDEM_A1, value: "http://{{ $name }}-xapp:8081" }
            {{- end }}
            {{- if eq $service "emulator" }}
            - { name: TANDEM_E2, value: "{{ $name }}-e2:8083" }
            {{- else if eq $service "gateway" }}
            - { name: TANDEM_METRICS_HOST, value: 0.0.0.0 }
            - { name: TANDEM_ORIGIN, value: {{ quote $values.origin }} }
            {{- else }}
            - name: TANDEM_SDL
              valueFrom: { secretKeyRef: { name: {{ include "tandem.redisSecret" $ | quote }}, key: url } }
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            - { name: TANDEM_PUBLIC_URL, value: "http://$(POD_IP):{{ $port }}" }
            {{- end }}
            {{- range $variable, $value := $values.env }}
            {{- /* toJson keeps a million from becoming 1e+06. */}}
            - name: {{ quote $variable }}
              value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          # Not /readyz, which fails while Redis is down: a restart would only stop the ticks.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            # Keep answering until the Service has stopped sending requests here.
            preStop: { sleep: { seconds: 3 } }
          volumeMounts:
            - { name: kernels, mountPath: /var/cache/tandem }
            - { name: tmp, mountPath: /tmp }
            {{- with $values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - { name: kernels, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        {{- with $values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
