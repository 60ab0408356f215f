rule_files:
  - ../../examples/alerts.yml
tests:
  - interval: 1m
    input_series:
      - series: breakwater_circuit_state{pipeline="stock",policy="db",state="closed"}
        values: 1 0 0 0 0
      - series: breakwater_rejections_total{pipeline="stock",policy="db"}
        values: 0 10 20 30 40
      - series: breakwater_circuit_state{pipeline="idle",policy="db",state="closed"}
        values: 0 0 0 0 0
      - series: breakwater_rejections_total{pipeline="idle",policy="db"}
        values: 7 7 7 7 7
      - series: breakwater_fleet_connected{pipeline="stock",policy="db"}
        values: 1 0 0 0 0
    alert_rule_test:
      - eval_time: 4m
        alertname: BreakwaterFleetStoreLost
        exp_alerts:
          - exp_labels: { pipeline: stock, policy: db, severity: ticket }
            exp_annotations: { summary: "stock: db cannot reach the fleet's store, and gets no orders" }
      - eval_time: 2m
        alertname: BreakwaterCircuitNotClosed
      - eval_time: 4m
        alertname: BreakwaterCircuitNotClosed
        exp_alerts:
          - exp_labels: { pipeline: stock, policy: db, state: closed, severity: page }
            exp_annotations: { summary: "stock: db has not closed for 2 minutes" }
