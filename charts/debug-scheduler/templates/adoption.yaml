{{- if and (include "debug-scheduler.enabled" .) (.Values.adoption).enabled }}
{{- $api := include "debug-scheduler.admissionPolicyApi" . }}
{{- $name := printf "%s.%s" (include "debug-scheduler.fullname" .) .Release.Namespace }}
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "debug-scheduler.labels" . | nindent 4 }}
spec:
  # An error leaves the pod to the default scheduler.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
    namespaceSelector:
      matchExpressions:
        - key: debug-scheduler/adopt
          operator: In
          values: [{{ include "debug-scheduler.firstProfile" . | quote }}]
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system]
    objectSelector:
      matchExpressions:
        # A scheduler cannot place its own pods. An alias changes the chart's name.
        - key: app.kubernetes.io/name
          operator: NotIn
          values: {{ list "debug-scheduler" .Chart.Name | uniq | toJson }}
        - key: debug-scheduler/adopt
          operator: NotIn
          values: ["false"]
  matchConditions:
    # The API server has filled in the default by now.
    - name: names-no-other-scheduler
      expression: object.spec.schedulerName == "default-scheduler"
    # Mirror pods always have one.
    - name: has-no-node
      expression: object.spec.?nodeName.orValue("") == ""
    # We honour neither 1.35's groups nor Volcano's. Those of 1.36 and 1.37 may have constraints that we lack.
    - name: is-in-no-foreign-group
      expression: >-
        !has(dyn(object.spec).workloadRef) && !has(dyn(object.spec).schedulingGroup) &&
        !("scheduling.k8s.io/group-name" in object.metadata.?annotations.orValue({}))
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: "replace", path: "/spec/schedulerName", value: {{ include "debug-scheduler.firstProfile" . | quote }}}]
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "debug-scheduler.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
{{- end }}
