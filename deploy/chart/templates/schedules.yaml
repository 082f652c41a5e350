{{- $jobs := list }}
{{- with .Values.backup.place }}
{{- $jobs = append $jobs (dict "name" (print (include "ladderlog.name" $) "-backup") "schedule" $.Values.backup.schedule "args" (list "backup" .)) }}
{{- end }}
{{- with .Values.purge.schedule }}
{{- $jobs = append $jobs (dict "name" (print (include "ladderlog.name" $) "-purge") "schedule" . "args" (list "purge" "--all-games")) }}
{{- end }}
{{- range $jobs }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .name }}
  labels: {{- include "ladderlog.labels" (dict "root" $) | nindent 4 }}
spec:
  schedule: {{ .schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: {{ int $.Values.jobs.deadlineSeconds }}
      template: {{- include "ladderlog.pod" (dict "root" $ "component" (first .args) "args" .args "resources" $.Values.jobs.resources "isJob" true) | nindent 8 }}
{{- end }}
