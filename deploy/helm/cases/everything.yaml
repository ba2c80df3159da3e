# Every option that adds something, for check.sh.
image:
  repository: registry.example.com/tandem-ric
  tag: "1"
  pullSecrets: [{ name: registry }]
notifyHosts: [10.244.0.0/16, policy-manager.smo]
xapp:
  autoscaling: { enabled: true }
  env: { TANDEM_SLICER: priority, TANDEM_SLA_PROBABILITY: 0.99 }
  nodeSelector: { pool: ric }
  tolerations: [{ key: ric, operator: Exists }]
  podAnnotations: { example.com/team: ran }
rapp:
  autoscaling: { enabled: true }
  env: { TANDEM_MAX_CELLS: 1000000 }
emulator:
  enabled: true
  env: { TANDEM_TRACES: /traces }
  volumes: [{ name: traces, persistentVolumeClaim: { claimName: traces } }]
  volumeMounts: [{ name: traces, mountPath: /traces, readOnly: true }]
gateway:
  origin: http://media.example.com/videos
  env: { TANDEM_UE_SUBNET: 10.45.0.0/16 }
media:
  type: LoadBalancer
e2:
  type: LoadBalancer
  annotations: { example.com/internal: "true" }
networkPolicy:
  httpFrom: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } } }]
  e2From: [{ ipBlock: { cidr: 192.0.2.0/24 } }]
  mediaFrom: [{ ipBlock: { cidr: 10.45.0.0/16 } }]
serviceMonitor:
  enabled: true
  labels: { release: prometheus }
