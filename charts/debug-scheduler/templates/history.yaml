{{- if (.Values.history).enabled }}
{{- $history := .Values.history }}
{{- $persistence := $history.persistence | default dict }}
{{- $name := include "debug-scheduler.historyName" . }}
{{- $file := "/var/lib/debug-scheduler/history.db" }}
{{- if not $persistence.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "debug-scheduler.historyMetadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ $persistence.size | default "2Gi" | quote }}
---
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "debug-scheduler.historyMetadata" . | nindent 2 }}
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "debug-scheduler.historySelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "debug-scheduler.historyLabels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      schedulerName: default-scheduler
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        {{- $context := deepCopy .Values.podSecurityContext }}
        {{- if and $context.runAsGroup (not $context.fsGroup) }}
        {{- $_ := set $context "fsGroup" $context.runAsGroup }}
        {{- end }}
        {{- toYaml $context | nindent 8 }}
      containers:
        {{- /* The page is a process of its own, so that no question can delay the recorder or end it. */}}
        {{- range $container := list "recorder" "page" }}
        - name: {{ $container }}
          {{- include "debug-scheduler.image" $ | nindent 10 }}
          args:
            {{- if eq $container "recorder" }}
            - record
            - {{ $file }}
            - {{ printf "--keep=%v" ($history.keep | default "7d") | quote }}
            - {{ printf "--max-size=%v" ($history.maxSize | default "1Gi") | quote }}
            - --log-format={{ $.Values.log.format }}
            {{- else }}
            - ui
            - --filename={{ $file }}
            - --wait
            - --no-token
            - --ui-listen=127.0.0.1:{{ int $.Values.ui.port }}
            {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with $history.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            {{- toYaml $.Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: history, mountPath: {{ dir $file }}}
            - {name: tmp, mountPath: /tmp}
        {{- end }}
      volumes:
        - name: history
          persistentVolumeClaim:
            claimName: {{ $persistence.existingClaim | default $name | quote }}
        - name: tmp
          emptyDir: {}
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- if $value }}
      {{ $field }}:
        {{- toYaml $value | nindent 8 }}
      {{- end }}
      {{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "debug-scheduler.historyMetadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "debug-scheduler.historySelector" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  {{- with .Values.networkPolicy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
