{{- if .Values.crd }}
# Helm would keep a CRD in crds/ by itself, but deletes this one with the release.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.shop.test}
spec:
  group: shop.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, properties: {colour: {type: string}}}
{{- end }}
{{- with .Values.volume }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: stock}
spec:
  volumeName: {{ . }}
  storageClassName: ""
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Mi}}
{{- end }}
