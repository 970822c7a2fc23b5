image:
  repository: ghcr.io/kube-vip/kube-vip
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# control-planes, workers or all. With control-planes, each pod uses its own node's API server.
nodes: all
nodeSelector: {}
# The address must come up on a node that has no pod network yet.
tolerations: [{operator: Exists}]
resources:
  requests: {cpu: 10m, memory: 32Mi}

# kube-vip's settings. $(NODE_IP) is the node's first address.
env: {}
# A Secret whose keys env can name as $(KEY), and a text that restarts the pods when it changes.
passwords:
  secret: ""
  mark: ""
# More rules for the ClusterRole, for features that env turns on.
extraRules: []
