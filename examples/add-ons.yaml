# Your own charts and manifests, installed in the order that needs gives. Paths start from this file's folder.
apiVersion: slipway.dev/v1
kind: Cluster
name: home
kubernetes: {version: "1.34.3"}
addons:
  - name: cert-manager # from a repository; also the chart's name and the namespace
    chart: {url: "https://charts.example.com", version: v1.19.1}
    values:
      crds: {enabled: true}
  - name: issuers
    manifests: [add-ons/issuers.yaml] # a file or a folder; a URL needs a sha256
    needs: [cert-manager]
  - name: wiki
    namespace: apps
    chart: oci://registry.example.com/charts/wiki:2.4.0
    valuesFiles: [add-ons/wiki.yaml]
    values:
      replicaCount: 2
      resources: {limits: null} # deletes the chart's default
    secretValues:
      database.password: {env: WIKI_PASSWORD}
    needs: [issuers]
    timeout: 15m
  - name: notice
    chart: add-ons/notice # a folder or a .tgz
    values: {text: Welcome}
registries:
  registry.example.com: # for charts and images alike
    username: deploy
    password: {env: REGISTRY_PASSWORD}
ssh: {user: ubuntu}
machines:
  - {name: cp1, role: control-plane, address: 192.0.2.11}
  - {name: w1, role: worker, address: 192.0.2.21}
