rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy deployment raises nothing, even with one replica of two gone
    interval: 1m
    input_series:
      - {series: 'tenon_ready{component="ledger-svc"}', values: 1x30}
      - {series: 'tenon_ready{component="scheduler-svc", instance="a"}', values: 1x30}
      - {series: 'tenon_ready{component="scheduler-svc", instance="b"}', values: 1 1 stale}
      - {series: 'tenon_tasks{status="unresolved"}', values: 0x30}
      - {series: 'tenon_work_pending{service="effect-svc"}', values: 500x30}
      - {series: 'tenon_commit_seconds_bucket{le="0.004"}', values: 0+100x30}
      - {series: 'tenon_commit_seconds_bucket{le="+Inf"}', values: 0+100x30}
      - {series: 'tenon_refusals_total{status="denied"}', values: 0+1x30}
      - {series: 'tenon_spent_total{resource="usd"}', values: 900+0.1x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: each rule fires
    interval: 1m
    input_series:
      - {series: 'tenon_ready{component="ledger-svc"}', values: 1 0x30}
      - {series: 'tenon_ready{component="effect-svc"}', values: 1 1 stale}
      - {series: 'tenon_tasks{status="unresolved"}', values: 1x30}
      - {series: 'tenon_work_pending{service="authority-svc"}', values: 500x30}
      - {series: 'tenon_commit_seconds_bucket{le="0.256"}', values: 0+50x30}
      - {series: 'tenon_commit_seconds_bucket{le="0.512"}', values: 0+100x30}
      - {series: 'tenon_commit_seconds_bucket{le="+Inf"}', values: 0+100x30}
      - {series: 'tenon_refusals_total{status="denied"}', values: 0+10x30}
      - {series: 'tenon_spent_total{resource="usd"}', values: 0+5x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="TenonLedgerDown"}', value: 1}
          - {labels: '{alertname="TenonServiceDown"}', value: 1}
          - {labels: '{alertname="TenonEffectUnresolved"}', value: 1}
          - {labels: '{alertname="TenonCommitsSlow"}', value: 1}
          - {labels: '{alertname="TenonWorkBacklog"}', value: 1}
          - {labels: '{alertname="TenonDenialsHigh"}', value: 1}
          - {labels: '{alertname="TenonSpendHigh"}', value: 1}
