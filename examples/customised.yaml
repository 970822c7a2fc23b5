# Groups, a jump host, an audit policy, mirrors and labels.
apiVersion: slipway.dev/v1
kind: Cluster
name: production

kubernetes:
  version: "1.34.3"
  apiServer:
    sans: [kubernetes.example.com]
    args:
      audit-policy-file: /etc/kubernetes/audit/policy.yaml
      audit-log-path: "-"
    files:
      - path: /etc/kubernetes/audit/policy.yaml
        content: | # or {file: audit-policy.yaml}
          apiVersion: audit.k8s.io/v1
          kind: Policy
          omitStages: [RequestReceived]
          rules:
            - level: Metadata
  kubeProxy:
    mode: nftables

endpoint:
  address: api.example.com
  vip:
    provider: builtin
    address: 192.0.2.100 # what the name resolves to

network:
  pods: [10.128.0.0/14]
  services: [10.96.0.0/16]

downloads:
  mirror: https://files.example.com/upstream

registries:
  docker.io:
    mirrors: ["https://hub.example.com"]
  registry.k8s.io:
    mirrors:
      - url: https://harbor.example.com/v2/k8s
        ca: pki/example-ca.pem

timeouts:
  download: 30m

# Settings at the top level are for every machine.
ssh:
  user: deploy
  port: 22
  key: ~/.ssh/production
  jump: deploy@bastion.example.com
  sudoPassword: {env: SUDO_PASSWORD}
labels:
  topology.kubernetes.io/region: north
host:
  packages: [chrony]
  sysctls:
    fs.inotify.max_user_instances: 1024
kubelet:
  config:
    maxPods: 150
    systemReserved: {cpu: 500m, memory: 1Gi}

groups:
  control:
    role: control-plane
  storage:
    role: worker
    labels: {example.com/storage: "true"}
    taints: ["example.com/storage=true:NoSchedule"]
    host:
      packages: [open-iscsi]
      modules: [iscsi_tcp]
    kubelet:
      config:
        systemReserved: {memory: 4Gi} # cpu stays 500m

machines:
  - {name: cp1, group: control, address: 192.0.2.11}
  - {name: cp2, group: control, address: 192.0.2.12}
  - {name: cp3, group: control, address: 192.0.2.13}
  - {name: store1, group: storage, address: 192.0.2.31}
  - {name: store2, group: storage, address: 192.0.2.32}
  - name: w1
    role: worker
    address: 192.0.2.21
    ssh: {host: 198.51.100.21, port: 2222} # logs in over the management network
    labels: {example.com/gpu: "true"}
