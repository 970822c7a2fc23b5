apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  # kube-vip has no probe, and exits at once on a wrong setting.
  minReadySeconds: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ .Release.Name }}
      {{- with .Values.passwords.secret }}
      annotations:
        slipway.dev/passwords: {{ lookup "v1" "Secret" $.Release.Namespace . | dig "metadata" "resourceVersion" "" | quote }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      hostNetwork: true
      priorityClassName: system-node-critical
      {{- if ne .Values.nodes "all" }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: node-role.kubernetes.io/control-plane
                    operator: {{ eq .Values.nodes "workers" | ternary "DoesNotExist" "Exists" }}
      {{- end }}
      {{- range $key := list "nodeSelector" "tolerations" "imagePullSecrets" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: kube-vip
          image: {{ printf "%s:%v" .Values.image.repository .Values.image.tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [manager]
          {{- with .Values.passwords.secret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          env:
            - name: NODE_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
            - name: vip_nodename
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- if eq .Values.nodes "control-planes" }}
            {{- /* The Service's address needs kube-proxy, which needs the address that these pods hold. */}}
            - {name: KUBERNETES_SERVICE_HOST, value: $(NODE_IP)}
            - {name: KUBERNETES_SERVICE_PORT, value: "6443"}
            {{- end }}
            {{- range $name, $value := .Values.env }}
            {{- if not (kindIs "invalid" $value) }}
            - name: {{ quote $name }}
              value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
            {{- end }}
            {{- end }}
          {{- with .Values.resources }}
          resources: {{ toJson . }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              add: [NET_ADMIN, NET_RAW]
