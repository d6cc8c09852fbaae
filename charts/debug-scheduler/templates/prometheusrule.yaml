{{- if and (include "debug-scheduler.enabled" .) .Values.metrics.prometheusRule.enabled }}
{{- $name := include "debug-scheduler.fullname" . }}
{{- $ours := printf "namespace=%q, job=%q" .Release.Namespace $name }}
{{- $release := printf "%s/%s" .Release.Namespace $name }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "debug-scheduler.metadata" . | nindent 2 }}
    {{- with .Values.metrics.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: {{ $name }}
      rules:
        - alert: DebugSchedulerDown
          expr: absent(up{ {{- $ours -}} } == 1)
          for: 5m
          labels:
            severity: {{ if .Values.shadow.schedulerName }}warning{{ else }}critical{{ end }}
            namespace: {{ .Release.Namespace | quote }}
            job: {{ $name }}
          annotations:
            summary: No replica of {{ $release }} can be scraped.
        {{- if include "debug-scheduler.elects" . }}
        - alert: DebugSchedulerNoLeader
          expr: >-
            max by (namespace, job) (up{ {{- $ours -}} }) == 1
            unless max by (namespace, job) (leader_election_master_status{ {{- $ours -}} }) == 1
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No replica of {{ $release }} holds the Lease, so its pods stay Pending.
        {{- end }}
        - alert: DebugSchedulerBacklog
          expr: >-
            max by (namespace, job) (
            scheduler_pending_pods{ {{- $ours }}, queue="active"}
            unless on (instance) leader_election_master_status{ {{- $ours -}} } == 0
            ) > 100
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Over 100 pods have been queued in {{ $release }} for 15 minutes.
        - alert: DebugSchedulerAttemptErrors
          expr: sum by (namespace, job, profile) (rate(scheduler_schedule_attempts_total{ {{- $ours }}, result="error"}[5m])) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: Attempts in {{ $release }} keep ending in errors. Its log names the plugin.
        - alert: DebugSchedulerWriteErrors
          expr: sum by (namespace, job, operation) (rate(debug_scheduler_write_errors_total{ {{- $ours -}} }[5m])) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: Writes of {{ $release }} to the API server keep failing.
        - alert: DebugSchedulerPluginTimeouts
          expr: >-
            sum by (namespace, job, extension_point, plugin) (
            increase(debug_scheduler_plugin_timeouts_total{ {{- $ours -}} }[30m])
            ) > 0
          labels:
            severity: warning
          annotations:
            summary: A plugin of {{ $release }} ran out of time in the last 30 minutes.
        {{- if ne (toString .Values.annotations.nodeKiB) "0" }}
        - alert: DebugSchedulerAnnotationBudgetSpent
          expr: max by (namespace, job) (debug_scheduler_nodes_over_annotation_budget{ {{- $ours }}, detail="none"}) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: On some nodes, {{ $release }} has no room left to annotate pods. Delete their finished pods.
        {{- end }}
        {{- if ne (toString .Values.annotations.etcdMiB) "0" }}
        - alert: DebugSchedulerEtcdBudgetSpent
          expr: sum by (namespace, job) (increase(debug_scheduler_annotations_limited_total{ {{- $ours }}, limit="etcdBudget", detail="none"}[30m])) > 0
          labels:
            severity: info
          annotations:
            summary: In the last 30 minutes, {{ $release }} left pods without annotations to protect etcd.
        {{- end }}
        - alert: DebugSchedulerPlacementClashes
          expr: sum by (namespace, job) (increase(debug_scheduler_placement_clashes_total{ {{- $ours -}} }[30m])) > 0
          labels:
            severity: warning
          annotations:
            summary: In the last 30 minutes, {{ $release }} and another scheduler gave away the same place.
        {{- if .Values.livePolicy.enabled }}
        - alert: DebugSchedulerPolicyRefused
          expr: sum by (namespace, job) (increase(debug_scheduler_policy_reloads_total{ {{- $ours }}, result="refused"}[30m])) > 0
          labels:
            severity: warning
          annotations:
            summary: The policy in {{ $release }}-policy was refused, and the previous one stays.
        {{- end }}
{{- end }}
