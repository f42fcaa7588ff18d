apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "paddock.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "paddock.labels" . | nindent 4 }}
data:
  zoo.cfg: |
    {{- include "paddock.zooCfg" . | nindent 4 }}
