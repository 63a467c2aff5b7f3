# An example: prometheus --config.file=monitoring/prometheus.yml
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: simfed
    # For a gateway with a token:
    # authorization: { credentials_file: token.txt }
    static_configs:
      - targets: ["127.0.0.1:8080"]
