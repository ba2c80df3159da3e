# Alerts on cells are counted per node, so that a fault in a thousand cells is one alert.
groups:
  - name: tandem
    rules:
      - alert: TandemSlaAtRisk
        expr: |
          count by (node, slice, direction, metric) (
            rate(tandem_sla_windows_met_total[5m]) / rate(tandem_sla_windows_total[5m])
              < tandem_sla_target_ratio
          )
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.direction }} {{ $labels.metric }} SLA of {{ $labels.slice }} is below its target in {{ $value }} of the cells of {{ $labels.node }}."

      - alert: TandemSlaViolated
        expr: count by (node, slice, direction, metric) (tandem_sla_violated == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The {{ $labels.direction }} {{ $labels.metric }} SLA of {{ $labels.slice }} is violated in {{ $value }} of the cells of {{ $labels.node }}."

      - alert: TandemSlaUnknown
        expr: |
          count by (node, slice, direction, metric) (
            rate(tandem_sla_windows_unknown_total[5m]) > rate(tandem_sla_windows_total[5m])
          )
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.direction }} {{ $labels.metric }} SLA of {{ $labels.slice }} cannot be judged in {{ $value }} of the cells of {{ $labels.node }}."

      - alert: TandemControlsRefused
        expr: |
          sum by (instance) (rate(tandem_xapp_outcomes_total{procedure="control", result!="applied"}[2m]))
            / sum by (instance) (rate(tandem_xapp_outcomes_total{procedure="control"}[2m]))
            > 0.01
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Nodes refuse or leave unanswered {{ $value | humanizePercentage }} of the controls of {{ $labels.instance }}."

      - alert: TandemGuardActive
        # The median, since the guard may come and go from one tick to the next.
        expr: count by (node) (max by (node, cell) (quantile_over_time(0.5, tandem_cell_guard[2m])) > 0)
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The priority rule decides in the model's place in {{ $value }} of the cells of {{ $labels.node }}."

      - alert: TandemSignalStale
        expr: max by (node) (tandem_node_signal_stale) == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "No signal from the rApp is in force on {{ $labels.node }}."

      - alert: TandemDeadlinesMissed
        expr: |
          (rate(tandem_xapp_controls_late_total[2m]) + rate(tandem_xapp_indications_shed_total[2m]))
            / (rate(tandem_xapp_indications_total[2m]) + rate(tandem_xapp_indications_shed_total[2m]))
            > 0.01
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} answers {{ $value | humanizePercentage }} of ticks late or not at all."

      - alert: TandemSdlDown
        expr: tandem_sdl_up == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use the SDL, so policies cannot be changed nor learning saved."

      - alert: TandemServiceDown
        expr: up{job=~"rapp|xapp|emulator"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The {{ $labels.job }} at {{ $labels.instance }} does not answer."
