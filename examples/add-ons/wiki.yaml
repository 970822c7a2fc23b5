ingress:
  enabled: true
  hostname: wiki.example.com
