{{- if include "debug-scheduler.enabled" . }}
{{- include "debug-scheduler.checks" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "debug-scheduler.metadata" . | nindent 2 }}
spec:
  replicas: {{ include "debug-scheduler.replicas" . }}
  strategy:
    {{- if include "debug-scheduler.elects" . }}
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    {{- else }}
    {{- /* With no Lease, the old pod must be gone before the new one starts. */}}
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "debug-scheduler.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "debug-scheduler.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ list (include "debug-scheduler.config" .) .Values.plugins.files | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      schedulerName: default-scheduler
      serviceAccountName: {{ include "debug-scheduler.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- if and .Values.priorityClassName (not .Values.shadow.schedulerName) }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      {{- end }}
      terminationGracePeriodSeconds: 30
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: scheduler
          {{- include "debug-scheduler.image" . | nindent 10 }}
          args:
            {{- include "debug-scheduler.args" . | nindent 12 }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: {{ int .Values.metrics.port }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/debug-scheduler/config, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.plugins.files }}
            - {name: plugins, mountPath: /etc/debug-scheduler/plugins, readOnly: true}
            {{- end }}
            {{- if .Values.plugins.existingConfigMap.name }}
            - {name: existing-plugins, mountPath: /etc/debug-scheduler/existing-plugins, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "debug-scheduler.fullname" . }}
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        {{- if .Values.plugins.files }}
        - name: plugins
          configMap:
            name: {{ include "debug-scheduler.fullname" . }}-plugins
        {{- end }}
        {{- with .Values.plugins.existingConfigMap.name }}
        - name: existing-plugins
          configMap:
            name: {{ quote . }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "debug-scheduler.selectorLabels" . | nindent 14 }}
        {{- end }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $field }}:
        {{- toYaml $value | nindent 8 }}
      {{- end }}
      {{- end }}
{{- end }}
