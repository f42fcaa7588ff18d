{{- if not .Values.peerSecret.existingSecret }}
{{- $name := printf "%s-peer" (include "paddock.name" .) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "paddock.labels" . | nindent 4 }}
# Members with different secrets do not link, so a rendering that would replace this one must fail.
immutable: true
data:
  peer-secret: {{ lookup "v1" "Secret" .Release.Namespace $name | dig "data" "peer-secret" (randAlphaNum 48 | b64enc) | quote }}
{{- end }}
