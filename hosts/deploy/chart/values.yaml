image:
  # Required. No image is published: build one with make image, and push it to your registry.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The number of members: 1, 3, 5, 7 or 9. An upgrade cannot change it.
replicas: 3

# Keys for zoo.cfg. Quote "yes" and "no", which YAML would turn into true and false.
config:
  tickTime: 2000
  initLimit: 10
  syncLimit: 5
  # These two bound the use of the disk.
  snapSizeLimitInKb: 262144
  paddock.purgeAfterSnapshot: true

peerSecret:
  # A Secret with the key peer-secret. If this is empty, helm install makes one, and helm upgrade keeps it.
  # Set it if the chart goes through helm template, as under Argo CD: each rendering would make another.
  existingSecret: ""

# TLS for clients, on port 2281. Links between members are always encrypted, by the peer secret.
tls:
  # A Secret with the two stores. TLS is off while this is empty.
  existingSecret: ""
  # The Secret's keys. Each file is PEM, PKCS#12 or JKS. The key store holds the private key and its certificates.
  keyStore: tls-combined.pem
  trustStore: ca.crt
  # The key that holds the stores' password, if they have one.
  passwordKey: ""
  # Whether a client shows a certificate: need, want or none.
  clientAuth: need
  # Closes the plain port, 2181.
  only: false

storage:
  size: 8Gi
  # The default is the cluster's.
  className: ""

resources:
  requests:
    cpu: 100m
    memory: 256Mi

# The default prefers to keep members on different nodes.
affinity: {}
nodeSelector: {}
tolerations: []
topologySpreadConstraints: []
priorityClassName: ""

podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "7000"
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault

# For files and settings that are secret, such as a JAAS file, or JVMFLAGS with a superDigest.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

clusterDomain: cluster.local
