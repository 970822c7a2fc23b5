apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }} }
spec:
  selector: {matchLabels: {app: {{ .Release.Name }} }}
  template:
    metadata: {labels: {app: {{ .Release.Name }} }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: server
          image: {{ .Values.image | quote }}
          imagePullPolicy: Always
          command:
            - sh
            - -c
            - |
              {{- with .Values.gate }}
              until wget -qO- {{ . }}; do sleep 1; done
              {{- end }}
              echo {{ .Values.greeting }} from {{ .Chart.Version }} >/tmp/index.html
              exec httpd -f -p 8080 -h /tmp
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }} }
spec:
  selector: {app: {{ .Release.Name }} }
  ports: [{port: 8080}]
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }} }
data: {token: {{ .Values.token | b64enc | quote }} }
