# The thresholds are starting points. Test a change with: promtool test rules alerts_test.yml
groups:
  - name: tenon
    rules:
      - alert: TenonLedgerDown
        expr: absent(tenon_ready{component="ledger-svc"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: ledger-svc is not serving, so no request is answered.
          description: The last line of its log says why. Look it up under "Refusals to start" in docs/operations.md.

      # A container that is gone leaves no target behind, so this compares with the services of the last day.
      - alert: TenonServiceDown
        expr: >-
          group by (component) (last_over_time(tenon_ready{component!="ledger-svc"}[1d]))
          unless on (component) (tenon_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.component }} is ready.
          description: Tasks that need it wait, and go on when it is back. Read its log.

      - alert: TenonEffectUnresolved
        expr: max(tenon_tasks{status="unresolved"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Tenon cannot tell whether an action took effect.
          description: Its workspace takes no other action until a person decides. Use tenon inbox, then tenon reconcile.

      - alert: TenonCommitsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(tenon_commit_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One commit in a hundred takes over 250 ms.
          description: Each commit waits for a sync. Check the disks of NATS, and in a cluster the links between its servers.

      # The workers are left out, since their pending work includes agents and checks that are running.
      - alert: TenonWorkBacklog
        expr: max by (service) (tenon_work_pending{service=~"authority-svc|scheduler-svc|acceptance-svc"}) > 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} is not keeping up."
          description: Read its log, and add replicas if it is busy.

      - alert: TenonDenialsHigh
        expr: sum(increase(tenon_refusals_total{status="denied"}[10m])) > 50
        labels: {severity: warning}
        annotations:
          summary: Over 50 denials in ten minutes.
          description: An actor keeps asking for more than its grant allows. Find it with tenon log.

      - alert: TenonSpendHigh
        expr: max(increase(tenon_spent_total{resource="usd"}[1h])) > 50
        labels: {severity: warning}
        annotations:
          summary: Over 50 US dollars were spent on models in an hour.
          description: See the budgets with tenon directive list, and stop one with tenon directive revoke.
