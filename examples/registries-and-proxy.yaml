# A network that reaches the outside only through a proxy, and has a registry of its own.
apiVersion: slipway.dev/v1
kind: Cluster
name: office
kubernetes: {version: "1.34.3"}
proxy:
  http: http://proxy.example.com:3128 # for https too; one with a password can be {env: NAME}
  noProxy: [.example.com] # the cluster's own addresses and ranges are added
registries:
  docker.io:
    mirrorsOnly: true
    mirrors:
      - url: https://harbor.example.com
        namespace: dockerhub # library/nginx becomes dockerhub/library/nginx
        ca: pki/office-ca.pem
  registry.k8s.io:
    mirrors: ["https://k8s-cache.example.com"]
  registry.example.com:5000:
    username: deploy
    password: {file: secrets/registry}
    ca: pki/office-ca.pem
ssh: {user: ubuntu}
machines:
  - {name: cp1, role: control-plane, address: 192.0.2.11}
  - {name: w1, role: worker, address: 192.0.2.21}
