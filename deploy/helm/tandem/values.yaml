# docs/kubernetes.md explains these values.

# No image is published: build one from the Dockerfile.
image:
  repository: tandem-ric
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# Where the xApp may send A1 notifications. It must cover the rApp's pod IPs.
# The default is every private IPv4 range: narrow it to your pod network.
notifyHosts: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10]

tokens:
  # A Secret with the keys `token` and `read-token`. Without one, both are generated.
  existingSecret: ""

redis:
  # A Secret whose key `url` names your Redis. Without one, a single Redis is installed.
  existingSecret: ""
  image: redis:7
  storage: 1Gi # "" keeps the data only as long as the pod
  storageClass: ""
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 1Gi }

# xapp, rapp, emulator, gateway and redis also take nodeSelector, tolerations and podAnnotations,
# and the first four volumes and volumeMounts.
# None has a CPU limit, since throttling makes ticks late.
xapp:
  replicas: 2
  env: {} # such as TANDEM_SLICER: priority
  resources:
    requests: { cpu: 500m, memory: 384Mi }
    limits: { memory: 1Gi }
  autoscaling: { enabled: false, maxReplicas: 10, cpuPercent: 70 }

rapp:
  replicas: 2
  env: {} # such as TANDEM_MAX_CELLS: 1000
  resources:
    requests: { cpu: 250m, memory: 384Mi }
    limits: { memory: 1Gi }
  autoscaling: { enabled: false, maxReplicas: 10, cpuPercent: 70 }

emulator:
  enabled: false
  env: {} # such as TANDEM_SCENARIO: five-slices
  resources:
    requests: { cpu: 100m, memory: 384Mi }
    limits: { memory: 1Gi }

gateway:
  origin: "" # the URL of your DASH or HLS server. Without it, no gateway is installed
  replicas: 1
  env: {} # such as TANDEM_UE_SUBNET: 10.45.0.0/16
  resources:
    requests: { cpu: 500m, memory: 384Mi }
    limits: { memory: 1Gi }

# The Service that players fetch from.
media:
  type: ClusterIP
  annotations: {}

# The Service that E2 nodes dial.
e2:
  type: ClusterIP
  annotations: {}

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may connect, besides this release's pods.
  httpFrom: [] # operators, policy managers, Prometheus
  e2From: [] # E2 nodes
  mediaFrom: [] # UEs

serviceMonitor:
  enabled: false # skipped if the cluster lacks the CRD
  interval: 15s
  labels: {}
