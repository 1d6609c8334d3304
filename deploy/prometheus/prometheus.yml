# For a Prometheus on the compose project's network. A service's name resolves to each of its replicas.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: tenon
    dns_sd_configs:
      - names: [ledger-svc, authority-svc, scheduler-svc, effect-svc, verifier-svc, acceptance-svc]
        type: A
        port: 9464
