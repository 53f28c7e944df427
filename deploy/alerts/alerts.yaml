# From `synchold manifests alerts`. To write it again: REGENERATE=1 cargo test --test it generated::
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: synchold-warden
  namespace: "argocd"
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: synchold-warden}
  podMetricsEndpoints:
  - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: synchold
  namespace: "argocd"
spec:
  groups:
  - name: synchold
    rules:
    - alert: SyncholdHoldOverdue
      expr: synchold_alert{kind="overdue"} == 1
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: "The hold on {{ $labels.app }} is overdue. Run: synchold status {{ $labels.app }}"
    - alert: SyncholdHoldForgotten
      expr: time() - synchold_hold_expiry_timestamp_seconds > 3600
      labels: {severity: critical}
      annotations:
        summary: "The hold of {{ $labels.owner }} on {{ $labels.app }} expired over an hour ago"
    - alert: SyncholdHoldBroken
      expr: synchold_alert{kind="broken"} == 1
      for: 1m
      labels: {severity: critical}
      annotations:
        summary: "Something undid the hold on {{ $labels.app }}, so its fix may be gone"
    - alert: SyncholdBadRecord
      expr: synchold_alert{kind="bad-record"} == 1
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.app }} has a hold record that cannot be used"
    - alert: SyncholdForeignPause
      expr: synchold_alert{kind="foreign-pause"} == 1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.app }} was paused without synchold, and has no expiry"
    - alert: SyncholdSelfHealReverted
      expr: synchold_alert{kind="reverted"} == 1
      labels: {severity: info}
      annotations:
        summary: "Self-heal reverted a hand edit of {{ $labels.app }}"
    - alert: SyncholdOutOfSyncTooLong
      expr: synchold_alert{kind="drifting"} == 1
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.app }} has been OutOfSync for too long. Run: synchold diff {{ $labels.app }}"
    - alert: SyncholdOrphanedGuards
      expr: synchold_orphaned_guards > 0
      for: 1h
      labels: {severity: info}
      annotations:
        summary: "Guards are left whose hold is gone. Run: synchold gate"
    - alert: SyncholdWebhookFailing
      expr: synchold_webhook_backlog > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "The warden cannot deliver its reminders"
    - alert: SyncholdWardenDown
      expr: absent(synchold_warden_connected == 1)
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: "No warden is keeping time for holds"
