global:
  scrape_interval: 2s
  evaluation_interval: 10s

rule_files: [rules.yml]

scrape_configs:
  - job_name: rapp
    static_configs: [{ targets: ["rapp:8080"] }]
  - job_name: xapp
    static_configs: [{ targets: ["xapp:8081"] }]
  - job_name: emulator
    static_configs: [{ targets: ["emulator:8082"] }]
  - job_name: gateway # down unless its Compose profile is on, so no alert watches it
    static_configs: [{ targets: ["gateway:8085"] }]
