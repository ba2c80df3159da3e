# promtool test rules deploy/prometheus/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 10s

tests:
  - name: an SLA is at risk only where it is below its own target
    interval: 10s
    input_series:
      # Cells 1 and 2 both meet 9 windows in 10, but only cell 1 has promised more. Cell 3 has no
      # whole window yet.
      - series: tandem_sla_windows_total{node="gnb", cell="1", slice="video", direction="downlink", metric="delay"}
        values: 0+10x60
      - series: tandem_sla_windows_met_total{node="gnb", cell="1", slice="video", direction="downlink", metric="delay"}
        values: 0+9x30 280+10x60
      - series: tandem_sla_target_ratio{node="gnb", cell="1", slice="video", direction="downlink", metric="delay"}
        values: 0.95x60
      - series: tandem_sla_windows_total{node="gnb", cell="2", slice="video", direction="downlink", metric="delay"}
        values: 0+10x60
      - series: tandem_sla_windows_met_total{node="gnb", cell="2", slice="video", direction="downlink", metric="delay"}
        values: 0+9x60
      - series: tandem_sla_target_ratio{node="gnb", cell="2", slice="video", direction="downlink", metric="delay"}
        values: 0.8x60
      - series: tandem_sla_windows_total{node="gnb", cell="3", slice="video", direction="downlink", metric="delay"}
        values: 0x60
      - series: tandem_sla_windows_met_total{node="gnb", cell="3", slice="video", direction="downlink", metric="delay"}
        values: 0x60
      - series: tandem_sla_target_ratio{node="gnb", cell="3", slice="video", direction="downlink", metric="delay"}
        values: 0.95x60
    alert_rule_test:
      - { eval_time: 1m, alertname: TandemSlaAtRisk }
      - eval_time: 4m
        alertname: TandemSlaAtRisk
        exp_alerts:
          - exp_labels: { severity: warning, node: gnb, slice: video, direction: downlink, metric: delay }
            exp_annotations:
              summary: The downlink delay SLA of video is below its target in 1 of the cells of gnb.
      - { eval_time: 10m, alertname: TandemSlaAtRisk }

  - name: a violation, windows that cannot be judged and refused controls each have an alert
    interval: 10s
    input_series:
      - series: tandem_sla_violated{node="gnb", cell="1", slice="video", direction="downlink", metric="delay"}
        values: 1x30 0x60
      - series: tandem_sla_windows_unknown_total{node="gnb", cell="2", slice="video", direction="downlink", metric="delay"}
        values: 0+9x30 270x60
      - series: tandem_sla_windows_total{node="gnb", cell="2", slice="video", direction="downlink", metric="delay"}
        values: 0+1x30 40+10x60
      - series: tandem_xapp_outcomes_total{instance="x", procedure="control", result="applied"}
        values: 0+75x90
      - series: tandem_xapp_outcomes_total{instance="x", procedure="control", result="none"}
        values: 0+25x30 750x60
    alert_rule_test:
      - eval_time: 4m
        alertname: TandemSlaViolated
        exp_alerts:
          - exp_labels: { severity: critical, node: gnb, slice: video, direction: downlink, metric: delay }
            exp_annotations:
              summary: The downlink delay SLA of video is violated in 1 of the cells of gnb.
      - eval_time: 4m
        alertname: TandemSlaUnknown
        exp_alerts:
          - exp_labels: { severity: warning, node: gnb, slice: video, direction: downlink, metric: delay }
            exp_annotations:
              summary: The downlink delay SLA of video cannot be judged in 1 of the cells of gnb.
      - eval_time: 4m
        alertname: TandemControlsRefused
        exp_alerts:
          - exp_labels: { severity: critical, instance: x }
            exp_annotations:
              summary: Nodes refuse or leave unanswered 25% of the controls of x.
      - { eval_time: 12m, alertname: TandemSlaViolated }
      - { eval_time: 12m, alertname: TandemSlaUnknown }
      - { eval_time: 12m, alertname: TandemControlsRefused }

  - name: a guard that is mostly on counts, and a moment of it does not
    interval: 10s
    input_series:
      - series: tandem_cell_guard{node="gnb", cell="1", direction="downlink"}
        values: 3 3 0 3 3 3 0 3 3 3 0 3 3 3 0 3 3 3 0
      - series: tandem_cell_guard{node="gnb", cell="1", direction="uplink"}
        values: 4x18
      - series: tandem_cell_guard{node="gnb", cell="2", direction="downlink"}
        values: 3 3 0 3 3 3 0 3 3 3 0 3 3 3 0 3 3 3 0
      - series: tandem_cell_guard{node="calm", cell="1", direction="downlink"}
        values: 0x8 3 0x9
    alert_rule_test:
      - eval_time: 3m
        alertname: TandemGuardActive
        exp_alerts:
          - exp_labels: { severity: warning, node: gnb }
            exp_annotations:
              summary: The priority rule decides in the model's place in 2 of the cells of gnb.

  - name: a signal is stale after a minute, not while the rApp restarts
    interval: 10s
    input_series:
      - series: tandem_node_signal_stale{node="left"}
        values: 0 1x12
      - series: tandem_node_signal_stale{node="back"}
        values: 0x8 1 1 1 1 0
    alert_rule_test:
      - eval_time: 2m
        alertname: TandemSignalStale
        exp_alerts:
          - exp_labels: { severity: warning, node: left }
            exp_annotations: { summary: No signal from the rApp is in force on left. }

  - name: late and shed ticks both count as missed, from one in a hundred
    interval: 10s
    input_series:
      # (6 late + 4 shed) / (196 answered + 4 shed) = 5%, and 1 / 200 = 0.5%.
      - { series: 'tandem_xapp_indications_total{instance="slow"}', values: 0+196x30 }
      - { series: 'tandem_xapp_controls_late_total{instance="slow"}', values: 0+6x30 }
      - { series: 'tandem_xapp_indications_shed_total{instance="slow"}', values: 0+4x30 }
      - { series: 'tandem_xapp_indications_total{instance="fine"}', values: 0+200x30 }
      - { series: 'tandem_xapp_controls_late_total{instance="fine"}', values: 0+1x30 }
      - { series: 'tandem_xapp_indications_shed_total{instance="fine"}', values: 0x30 }
    alert_rule_test:
      - eval_time: 5m
        alertname: TandemDeadlinesMissed
        exp_alerts:
          - exp_labels: { severity: warning, instance: slow }
            exp_annotations: { summary: slow answers 5% of ticks late or not at all. }

  - name: a lost SDL and a lost service are critical
    interval: 10s
    input_series:
      - { series: 'tandem_sdl_up{instance="xapp:8081"}', values: 1 0x12 }
      - { series: 'tandem_sdl_up{instance="rapp:8080"}', values: 1x12 }
      - { series: 'up{job="emulator", instance="emulator:8082"}', values: 1 0x12 }
      - { series: 'up{job="xapp", instance="xapp:8081"}', values: 1x12 }
      - { series: 'up{job="unrelated", instance="printer"}', values: 0x12 }
    alert_rule_test:
      - { eval_time: 20s, alertname: TandemSdlDown }
      - eval_time: 1m
        alertname: TandemSdlDown
        exp_alerts:
          - exp_labels: { severity: critical, instance: "xapp:8081" }
            exp_annotations:
              summary: xapp:8081 cannot use the SDL, so policies cannot be changed nor learning saved.
      - eval_time: 2m
        alertname: TandemServiceDown
        exp_alerts:
          - exp_labels: { severity: critical, job: emulator, instance: "emulator:8082" }
            exp_annotations: { summary: "The emulator at emulator:8082 does not answer." }
