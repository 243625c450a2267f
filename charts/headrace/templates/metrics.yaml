{{- with .Values.metrics }}
{{- if or .service.enabled .serviceMonitor.enabled }}
apiVersion: v1
kind: Service
metadata: {{- include "headrace.metadata" $ | nindent 2 }}
  {{- with .service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector: {{- include "headrace.selector" $ | nindent 4 }}
  ports:
    - {name: http, port: {{ .port }}, targetPort: http, protocol: TCP}
{{- end }}
{{- if .serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "headrace.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge (include "headrace.labels" $ | fromYaml) .serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "headrace.selector" $ | nindent 6 }}
  endpoints:
    {{- /* honorLabels keeps a metric's own namespace, which is the project's. */}}
    - {port: http, path: /metrics, interval: {{ .serviceMonitor.interval }}, honorLabels: true}
{{- end }}
{{- end }}
