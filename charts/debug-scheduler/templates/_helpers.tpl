{{/*
`helm upgrade --reuse-values` keeps the old chart's defaults, so any value added since the first release may be
missing: enabled, adoption, history, shadow.callExtenders, and nodeKiB, etcdMiB and hideOtherNodes under annotations.
*/}}

{{/* Not empty if the scheduler is to be installed. */}}
{{- define "debug-scheduler.enabled" -}}
{{- if ne (toString .Values.enabled) "false" }}true{{ end -}}
{{- end }}

{{/* A Service has this name, so it must be a DNS label. */}}
{{- define "debug-scheduler.fullname" -}}
{{- $chart := .Chart.Name | lower | replace "_" "-" -}}{{/* It may be an alias. */}}
{{- $name := contains $chart .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $chart) -}}
{{- $name = regexMatch "^[a-z]" $name | ternary $name (printf "r%s" $name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* Releases in different namespaces may share a name. */}}
{{- define "debug-scheduler.clusterRoleName" -}}
{{ include "debug-scheduler.fullname" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "debug-scheduler.serviceAccountName" -}}
{{- if .Values.serviceAccount.create -}}
{{ .Values.serviceAccount.name | default (include "debug-scheduler.fullname" .) }}
{{- else -}}
{{ required "serviceAccount.name is needed when serviceAccount.create is false" .Values.serviceAccount.name }}
{{- end -}}
{{- end }}

{{- define "debug-scheduler.image" -}}
{{- with .Values.image -}}
image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
imagePullPolicy: {{ .pullPolicy }}
{{- end -}}
{{- end }}

{{- define "debug-scheduler.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "debug-scheduler.labels" -}}
{{ include "debug-scheduler.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "debug-scheduler.metadata" -}}
name: {{ include "debug-scheduler.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "debug-scheduler.labels" . | nindent 2 }}
{{- end }}

{{/* Not empty if the replicas take a Lease. */}}
{{- define "debug-scheduler.elects" -}}
{{- if and .Values.leaderElection.enabled (not .Values.shadow.schedulerName) }}true{{ end -}}
{{- end }}

{{- define "debug-scheduler.replicas" -}}
{{- if .Values.shadow.schedulerName }}{{ min 1 .Values.replicaCount }}{{ else }}{{ int .Values.replicaCount }}{{ end -}}
{{- end }}

{{- define "debug-scheduler.policyName" -}}
{{ include "debug-scheduler.fullname" . }}-policy
{{- end }}

{{- define "debug-scheduler.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $profiles := list -}}
{{- range $config.profiles | default (list dict) -}}
{{- $profiles = append $profiles (set . "schedulerName" (.schedulerName | default $.Values.schedulerName)) -}}
{{- end -}}
{{- $election := dict "leaderElect" false -}}
{{- if include "debug-scheduler.elects" . -}}
{{- $lease := dict "leaderElect" true "resourceName" (include "debug-scheduler.fullname" .) "resourceNamespace" .Release.Namespace -}}
{{- $election = merge $lease (omit .Values.leaderElection "enabled") -}}
{{- end -}}
{{- $_ := set $config "apiVersion" "kubescheduler.config.k8s.io/v1" -}}
{{- $_ = set $config "kind" "KubeSchedulerConfiguration" -}}
{{- $_ = set $config "profiles" $profiles -}}
{{- $_ = set $config "leaderElection" $election -}}
{{- toYaml $config -}}
{{- end }}

{{- define "debug-scheduler.firstProfile" -}}
{{ (first (include "debug-scheduler.config" . | fromYaml).profiles).schedulerName }}
{{- end }}

{{/* The most mature version of MutatingAdmissionPolicy that the server serves. Empty if none. */}}
{{- define "debug-scheduler.admissionPolicyApi" -}}
{{- $served := "" -}}
{{- range list "v1alpha1" "v1beta1" "v1" -}}
{{- $api := printf "admissionregistration.k8s.io/%s" . -}}
{{- if $.Capabilities.APIVersions.Has (printf "%s/MutatingAdmissionPolicy" $api) }}{{ $served = $api }}{{ end -}}
{{- end -}}
{{- $served -}}
{{- end }}

{{- define "debug-scheduler.args" -}}
- run
- --config=/etc/debug-scheduler/config/config.yaml
- --listen=:{{ int .Values.metrics.port }}
{{- with .Values.annotations }}
- --annotations={{ .mode | default "off" }}{{/* YAML reads a bare off as false. */}}
- --full-kib={{ int .fullKiB }}
- --compact-kib={{ int .compactKiB }}
- --history-kib={{ int .historyKiB }}
{{- /* Left out at their defaults, so that an image from before these flags still starts. */}}
{{- if and (hasKey . "nodeKiB") (ne (int .nodeKiB) 6144) }}
- --node-kib={{ int .nodeKiB }}
{{- end }}
{{- if and (hasKey . "etcdMiB") (ne (int .etcdMiB) 256) }}
- --etcd-mib={{ int .etcdMiB }}
{{- end }}
{{- if ne (.hideOtherNodes | default "podSecurity") "podSecurity" }}
- --hide-other-nodes={{ .hideOtherNodes }}
{{- end }}
{{- end }}
- --log-format={{ .Values.log.format }}
- --log-level={{ .Values.log.level }}
{{- if .Values.ui.enabled }}
- --ui-listen=127.0.0.1:{{ int .Values.ui.port }}
{{- end }}
{{- if .Values.livePolicy.enabled }}
- --policy-configmap={{ .Release.Namespace }}/{{ include "debug-scheduler.policyName" . }}
{{- end }}
{{- if .Values.shadow.schedulerName }}
- --shadow={{ .Values.shadow.schedulerName }}
- --shadow-annotate={{ .Values.shadow.annotate }}
{{- if .Values.shadow.callExtenders }}
- --call-extenders
{{- end }}
{{- end }}
{{- with .Values.kubernetesVersion }}
- {{ printf "--kubernetes-version=%s" . | quote }}
{{- end }}
{{- range $gate, $on := .Values.featureGates }}
- --feature-gates={{ $gate }}={{ $on }}
{{- end }}
{{- if .Values.compact }}
- --compact
{{- end }}
{{- range $plugin, $weight := .Values.weights }}
- {{ printf "--weight=%s=%d" $plugin (int $weight) | quote }}
{{- end }}
{{- range $file, $_ := .Values.plugins.files }}
- --plugin=/etc/debug-scheduler/plugins/{{ $file }}
{{- end }}
{{- range .Values.plugins.existingConfigMap.files }}
- --plugin=/etc/debug-scheduler/existing-plugins/{{ . }}
{{- end }}
{{- range .Values.plugins.modules }}
- --plugin={{ . }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "debug-scheduler.historyName" -}}
{{ include "debug-scheduler.fullname" . | trunc 55 | trimSuffix "-" }}-history
{{- end }}

{{/* The name differs, so that none of the scheduler's selectors matches the history's pod. */}}
{{- define "debug-scheduler.historySelector" -}}
app.kubernetes.io/name: {{ .Chart.Name | trunc 55 }}-history
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "debug-scheduler.historyLabels" -}}
{{ merge (include "debug-scheduler.historySelector" . | fromYaml) (include "debug-scheduler.labels" . | fromYaml) | toYaml }}
{{- end }}

{{- define "debug-scheduler.historyMetadata" -}}
name: {{ include "debug-scheduler.historyName" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "debug-scheduler.historyLabels" . | nindent 2 }}
{{- end }}
