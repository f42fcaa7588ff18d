{{- $name := include "paddock.name" . }}
{{- $installed := lookup "apps/v1" "StatefulSet" .Release.Namespace $name | dig "metadata" "annotations" "paddock/members" (toString .Values.replicas) }}
{{- if ne $installed (toString .Values.replicas) }}
{{- fail (printf "the ensemble has %s members, and a rolling update to another number can stall or lose the quorum: set replicas=%s" $installed $installed) }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "paddock.labels" . | nindent 4 }}
  annotations:
    paddock/members: {{ .Values.replicas | quote }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}-members
  # A new ensemble forms once every member is up, so no pod may wait for another to be ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "paddock.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "paddock.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "paddock.zooCfg" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {{ toJson .Values.podSecurityContext }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints: {{ toJson .Values.topologySpreadConstraints }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "paddock.selector" . | nindent 20 }}
        {{- end }}
      containers:
        - name: paddock
          image: "{{ required "set image.repository to where you pushed the result of make image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [container]
          env:
            - name: PADDOCK_POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            {{- range include "paddock.clientPorts" . | fromYamlArray }}
            - {name: {{ .name }}, containerPort: {{ .port }}}
            {{- end }}
            - {name: peer, containerPort: 2888}
            - {name: metrics, containerPort: 7000}
          # /live answers from before the data is loaded, with or without a quorum, so there is no startup probe.
          livenessProbe:
            httpGet: {path: /live, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /ready, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: conf, mountPath: /conf, readOnly: true}
            - {name: peer-secret, mountPath: /secrets/peer, readOnly: true}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /secrets/tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: conf
          configMap:
            name: {{ $name }}
        - name: peer-secret
          secret:
            secretName: {{ .Values.peerSecret.existingSecret | default (printf "%s-peer" $name) | quote }}
        {{- with .Values.tls.existingSecret }}
        - name: tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size }}
