apiVersion: v1
kind: ConfigMap
metadata:
  name: kubevip
  namespace: {{ .Release.Namespace }}
data:
  {{- range $key, $value := .Values.config }}
  {{- if not (kindIs "invalid" $value) }}
  {{ quote $key }}: {{ quote $value }}
  {{- end }}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  replicas: 1
  minReadySeconds: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ .Release.Name }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      priorityClassName: system-cluster-critical
      {{- range $key := list "nodeSelector" "tolerations" "imagePullSecrets" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: cloud-provider
          image: {{ printf "%s:%v" .Values.image.repository .Values.image.tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          {{- /* The default lease is that of any other cloud controller. */}}
          command: [/kube-vip-cloud-provider, --leader-elect-resource-name=kube-vip-cloud-controller]
          env:
            {{- range $name, $value := .Values.env }}
            {{- if not (kindIs "invalid" $value) }}
            - {name: {{ quote $name }}, value: {{ quote $value }}}
            {{- end }}
            {{- end }}
          {{- with .Values.resources }}
          resources: {{ toJson . }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
