{{/* A StatefulSet's name has at most 52 characters, since a label holds it with a hash. */}}
{{- define "paddock.name" -}}
{{- ternary .Release.Name (printf "%s-paddock" .Release.Name) (contains "paddock" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "paddock.selector" -}}
app.kubernetes.io/name: paddock
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "paddock.labels" -}}
{{ include "paddock.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "paddock.clientPorts" -}}
{{- if not .Values.tls.only }}
- {name: client, port: 2181, targetPort: client}
{{- end }}
{{- if .Values.tls.existingSecret }}
- {name: client-tls, port: 2281, targetPort: client-tls}
{{- end }}
{{- end }}

{{- define "paddock.zooCfg" -}}
{{- $name := include "paddock.name" . -}}
dataDir=/data
standaloneEnabled=false
# A pod's own name may not resolve yet when it starts.
quorumListenOnAllIPs=true
{{- range until (int .Values.replicas) }}
server.{{ add1 . }}={{ $name }}-{{ . }}.{{ $name }}-members.{{ $.Release.Namespace }}.svc.{{ $.Values.clusterDomain }}:2888:3888
{{- end }}
paddock.peerSecretFile=/secrets/peer/peer-secret
metricsProvider.httpHost=0.0.0.0
metricsProvider.httpPort=7000
{{- with .Values.tls }}
{{- if not .only }}
clientPort=2181
{{- else if not .existingSecret }}
{{- fail "tls.only needs tls.existingSecret, the Secret that holds the stores" }}
{{- end }}
{{- if .existingSecret }}
secureClientPort=2281
ssl.clientAuth={{ .clientAuth }}
ssl.keyStore.location=/secrets/tls/{{ .keyStore }}
ssl.trustStore.location=/secrets/tls/{{ .trustStore }}
{{- with .passwordKey }}
ssl.keyStore.passwordPath=/secrets/tls/{{ . }}
ssl.trustStore.passwordPath=/secrets/tls/{{ . }}
{{- end }}
{{- end }}
{{- end }}
{{- range $key, $value := .Values.config }}
{{- if has $key (list "dataDir" "dataLogDir") }}
{{- fail (printf "config.%s could put data outside the pod's volume, where a restart loses it: remove it" $key) }}
{{- end }}
{{- /* Helm reads a number as a float, and would print a large one with an exponent. */}}
{{ $key }}={{ ternary (int64 $value) $value (kindIs "float64" $value) }}
{{- end }}
{{- end }}
