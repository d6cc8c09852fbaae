{{/* Mistakes that span several values. The schema catches the others. */}}
{{- define "debug-scheduler.checks" -}}
{{- if and (gt (int (include "debug-scheduler.replicas" .)) 1) (not .Values.leaderElection.enabled) -}}
{{- fail "several replicas without leader election would all bind pods: set replicaCount=1 or leaderElection.enabled=true" -}}
{{- end -}}

{{- $weights := .Values.weights | default dict -}}
{{- /* With plugins of the user's, only the scheduler knows which names exist. */ -}}
{{- $own := or .Values.plugins.files .Values.plugins.existingConfigMap.files .Values.plugins.modules .Values.extraArgs .Values.config.profiles -}}
{{- $scorers := splitList " " "DynamicResources ImageLocality InterPodAffinity LeastAllocated MostAllocated NodeAffinity NodeResourcesBalancedAllocation NodeResourcesFit PodTopologySpread TaintToleration VolumeBinding" -}}
{{- $optional := splitList " " "EqualPriority NodeLabel NodePreferAvoidPods NodeResourceLimits NodeResourcesLeastAllocated NodeResourcesMostAllocated SelectorSpread ServiceAffinity ServiceSpreading" -}}
{{- range keys $weights -}}
{{- if not (or $own (has . $scorers) (has . $optional)) -}}
{{- fail (printf "weights: %s is not a scoring plugin: choose from %s, or name its module in plugins.modules" . (join ", " $scorers)) -}}
{{- end -}}
{{- end -}}
{{- $least := or $weights.LeastAllocated $weights.NodeResourcesLeastAllocated -}}
{{- $most := or .Values.compact $weights.MostAllocated $weights.NodeResourcesMostAllocated -}}
{{- if and $least $most -}}
{{- fail "weights.LeastAllocated spreads pods, and compact or weights.MostAllocated packs them: choose one" -}}
{{- end -}}

{{- if hasKey .Values.config "leaderElection" -}}
{{- fail "config.leaderElection would not match the RBAC: use the top-level leaderElection value" -}}
{{- end -}}

{{- range $index, $extender := .Values.config.extenders -}}
{{- if or (regexMatch "://[^/]*@" (toString $extender.urlPrefix)) ($extender.tlsConfig).keyData -}}
{{- fail (printf "config.extenders[%d] holds a password or a private key, which must not be stored in a ConfigMap: mount it from a Secret, as \"Secrets\" in docs/extenders.md shows" $index) -}}
{{- end -}}
{{- end -}}

{{- $names := list -}}
{{- range (include "debug-scheduler.config" . | fromYaml).profiles -}}
{{- if has .schedulerName $names -}}
{{- fail (printf "config.profiles: two profiles have the schedulerName %s" .schedulerName) -}}
{{- end -}}
{{- $names = append $names .schedulerName -}}
{{- end -}}
{{- if and (has "default-scheduler" $names) (not .Values.shadow.schedulerName) -}}
{{- fail "the name default-scheduler would compete with the scheduler that places this one: to explain its pods, set shadow.schedulerName=default-scheduler" -}}
{{- end -}}

{{- if (.Values.adoption).enabled -}}
{{- if .Values.shadow.schedulerName -}}
{{- fail "adoption.enabled would leave pods Pending, since shadow mode binds none: turn one of them off" -}}
{{- end -}}
{{- $profile := include "debug-scheduler.firstProfile" . -}}
{{- if not (regexMatch "^[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?$" $profile) -}}
{{- fail (printf "adoption.enabled needs a scheduler name that can be a label's value, of at most 63 characters, which %q cannot" $profile) -}}
{{- end -}}
{{- if not (include "debug-scheduler.admissionPolicyApi" .) -}}
{{- fail "adoption.enabled needs MutatingAdmissionPolicy, which this API server does not serve. Kubernetes 1.36 and later do; on 1.34 and 1.35, start kube-apiserver with --feature-gates=MutatingAdmissionPolicy=true and --runtime-config=admissionregistration.k8s.io/v1beta1=true. Otherwise set spec.schedulerName in your workloads. `helm template` asks no server: give it --api-versions=admissionregistration.k8s.io/VERSION/MutatingAdmissionPolicy" -}}
{{- end -}}
{{- end -}}

{{- with .Values.plugins.existingConfigMap -}}
{{- if ne (empty .name) (empty .files) -}}
{{- fail "plugins.existingConfigMap needs both a name and the files to load from it" -}}
{{- end -}}
{{- end -}}

{{- if and .Values.ui.enabled (eq (int .Values.ui.port) (int .Values.metrics.port)) -}}
{{- fail "ui.port and metrics.port must differ" -}}
{{- end -}}
{{- end }}
