image:
  repository: ghcr.io/kube-vip/kube-vip-cloud-provider
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nodeSelector: {}
tolerations: []
resources:
  requests: {cpu: 10m, memory: 32Mi}

env: {}
# The keys of the ConfigMap kubevip, such as range-global and allow-share-global.
config: {}
