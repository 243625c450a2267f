{{- if .Values.metrics.rules.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "headrace.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "headrace.labels" . | fromYaml) .Values.metrics.rules.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/alert-rules.yaml" | nindent 2 }}
{{- end }}
