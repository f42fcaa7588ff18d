# For clients: the members that are ready.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "paddock.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "paddock.labels" . | nindent 4 }}
spec:
  selector: {{- include "paddock.selector" . | nindent 4 }}
  ports: {{- include "paddock.clientPorts" . | trim | nindent 4 }}
---
# A name for each member. None is ready before it has reached the others, so the names cannot wait for that.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "paddock.name" . }}-members
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "paddock.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "paddock.selector" . | nindent 4 }}
  ports: {{- include "paddock.clientPorts" . | trim | nindent 4 }}
    - {name: peer, port: 2888, targetPort: peer}
    - {name: metrics, port: 7000, targetPort: metrics}
