groups:
  - name: breakwater
    rules:
      - alert: BreakwaterCircuitNotClosed
        # A breaker that nobody calls stays half-open, and that is no reason to wake anyone.
        expr: >
          breakwater_circuit_state{state="closed"} == 0
          and ignoring (position, state) increase(breakwater_rejections_total[2m]) > 0
        for: 2m
        labels:
          severity: page
        annotations:
          summary: "{{ $labels.pipeline }}: {{ $labels.policy }} has not closed for 2 minutes"
      - alert: BreakwaterCircuitFlapping
        expr: increase(breakwater_circuit_transitions_total{state="closed"}[15m]) > 5
        labels:
          severity: ticket
        annotations:
          summary: "{{ $labels.pipeline }}: {{ $labels.policy }} keeps closing and opening"
      - alert: BreakwaterManyCallsDegraded
        expr: >
          (sum by (pipeline) (rate(breakwater_calls_total{ending=~"failure|rejection"}[5m]))
            + sum by (pipeline) (rate(breakwater_fallbacks_total[5m])))
          / sum by (pipeline) (rate(breakwater_calls_total[5m])) > 0.05
        for: 5m
        labels:
          severity: page
        annotations:
          summary: "{{ $labels.pipeline }}: over 5% of calls fail or fall back"
      - alert: BreakwaterBulkheadNearlyFull
        expr: avg_over_time(breakwater_permits_in_use[5m]) / breakwater_permits_limit > 0.9
        for: 5m
        labels:
          severity: ticket
        annotations:
          summary: "{{ $labels.pipeline }}: {{ $labels.policy }} is over 90% full"
      - alert: BreakwaterRetryBudgetExhausted
        expr: rate(breakwater_budget_exhausted_total[5m]) > 0
        for: 10m
        labels:
          severity: ticket
        annotations:
          summary: "{{ $labels.pipeline }}: retries are being refused for want of budget"
      - alert: BreakwaterFleetStoreLost
        expr: breakwater_fleet_connected == 0
        for: 2m
        labels:
          severity: ticket
        annotations:
          summary: "{{ $labels.pipeline }}: {{ $labels.policy }} cannot reach the fleet's store, and gets no orders"
      - alert: BreakwaterFleetDisagrees
        expr: increase(breakwater_fleet_disagreements_total[3m]) > 0
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: "{{ $labels.pipeline }}: instances give a shared policy different options"
      - alert: BreakwaterShedding
        expr: breakwater_shedding{priority="normal"} == 1
        for: 2m
        labels:
          severity: page
        annotations:
          summary: "{{ $labels.pipeline }}: the server is overloaded, and refuses ordinary calls"
      - alert: BreakwaterSettingsRefused
        expr: breakwater_settings_refused == 1
        for: 5m
        labels:
          severity: ticket
        annotations:
          summary: "The settings file was refused, and would stop the next restart"
