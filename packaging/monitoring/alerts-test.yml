# Tests of alerts.yml: promtool test rules alerts-test.yml

rule_files:
  - alerts.yml

evaluation_interval: 15s

tests:
  - name: A healthy station fires nothing
    interval: 1m
    input_series:
      - series: up{job="lomos",instance="box1"}
        values: 1x40
      - series: lomos_alarm{job="lomos",instance="box1",alarm="link-down"}
        values: 0x40
      - series: lomos_alarm{job="lomos",instance="box1",alarm="shed"}
        values: 0x40
      - series: lomos_restart_pending{job="lomos",instance="box1"}
        values: 0x40
      - series: up{job="lomos",instance="box2"}
        values: 1x40
      - series: lomos_alarm{job="lomos",instance="box2",alarm="link-down"}
        values: 0x40
      - series: lomos_alarm{job="lomos",instance="box2",alarm="shed"}
        values: 0x40
      - series: lomos_restart_pending{job="lomos",instance="box2"}
        values: 0x40
      - series: lomos_uptime_seconds{job="lomos",instance="box1"}
        values: 9000+60x40
      - series: lomos_stream_mode{job="lomos",instance="box1",role="publish",stream="trip",mode="sign"}
        values: 1x40
      - series: lomos_uptime_seconds{job="lomos",instance="box2"}
        values: 9000+60x40
      - series: lomos_stream_mode{job="lomos",instance="box2",role="subscribe",stream="trip",mode="enforce"}
        values: 1x40
      - series: lomos_stream_proved_total{job="lomos",instance="box2",role="subscribe",stream="trip"}
        values: 0+60x40
      # Counts from before the first scrape, and the twins that PRP delivers.
      - series: lomos_events_lost_total{job="lomos",instance="box2"}
        values: 3x40
      - series: lomos_stream_refused_total{job="lomos",instance="box2",role="subscribe",stream="trip",reason="bad-proof"}
        values: 2x40
      - series: lomos_stream_refused_total{job="lomos",instance="box2",role="subscribe",stream="trip",reason="duplicate"}
        values: 0+60x40
    promql_expr_test:
      - expr: count_over_time(ALERTS[1h])
        eval_time: 40m
        exp_samples: []

  - name: A stream's alarm alerts at once, and not for its box too
    interval: 1m
    input_series:
      - series: lomos_stream_alarm{job="lomos",instance="box1",role="subscribe",stream="trip",alarm="silent"}
        values: _ 1 stale
      - series: lomos_alarm{job="lomos",instance="box1",alarm="silent"}
        values: 0 1 0
      - series: lomos_stream_alarm{job="lomos",instance="box1",role="subscribe",stream="trip",alarm="lossy"}
        values: _ 1 stale
      - series: lomos_alarm{job="lomos",instance="box1",alarm="lossy"}
        values: 0 1 0
    alert_rule_test:
      - eval_time: 1m
        alertname: LomosStreamAlarm
        exp_alerts:
          - exp_labels: {severity: critical, job: lomos, instance: box1, role: subscribe, stream: trip, alarm: silent}
            exp_annotations:
              summary: "box1: silent on stream trip"
              description: Trips may be lost or pass unchecked. Run lomos status on the box.
      - {eval_time: 2m, alertname: LomosStreamAlarm, exp_alerts: []}
      - eval_time: 1m
        alertname: LomosStreamWarning
        exp_alerts:
          - exp_labels: {severity: warning, job: lomos, instance: box1, role: subscribe, stream: trip, alarm: lossy}
            exp_annotations:
              summary: "box1: lossy on stream trip"
              description: Run lomos status on the box.
      - {eval_time: 2m, alertname: LomosStreamWarning, exp_alerts: []}
      - {eval_time: 1m, alertname: LomosBoxAlarm, exp_alerts: []}
      - {eval_time: 1m, alertname: LomosBoxWarning, exp_alerts: []}

  - name: A box's alarm alerts at once
    interval: 1m
    input_series:
      - series: lomos_alarm{job="lomos",instance="box1",alarm="link-down"}
        values: 0 1 0
      - series: lomos_alarm{job="lomos",instance="box1",alarm="syslog-down"}
        values: 0 1 0
    alert_rule_test:
      - eval_time: 1m
        alertname: LomosBoxAlarm
        exp_alerts:
          - exp_labels: {severity: critical, job: lomos, instance: box1, alarm: link-down}
            exp_annotations:
              summary: "box1: link-down on the box or an unlisted stream"
              description: Trips may be lost or pass unchecked. Run lomos status on the box.
      - {eval_time: 2m, alertname: LomosBoxAlarm, exp_alerts: []}
      - eval_time: 1m
        alertname: LomosBoxWarning
        exp_alerts:
          - exp_labels: {severity: warning, job: lomos, instance: box1, alarm: syslog-down}
            exp_annotations:
              summary: "box1: syslog-down on the box or an unlisted stream"
              description: Run lomos status on the box.
      - {eval_time: 2m, alertname: LomosBoxWarning, exp_alerts: []}

  - name: A stream's alarm hides neither its box's nor another box's of the same name
    interval: 1m
    input_series:
      - series: lomos_stream_alarm{job="lomos",instance="box1",role="subscribe",stream="trip",alarm="too-old"}
        values: 1 1
      - series: lomos_alarm{job="lomos",instance="box1",alarm="too-old"}
        values: 2 1
      - series: lomos_alarm{job="lomos",instance="box2",alarm="too-old"}
        values: 1 0
      - series: lomos_stream_alarm{job="lomos",instance="box1",role="subscribe",stream="trip",alarm="shed"}
        values: 1 1
      - series: lomos_alarm{job="lomos",instance="box1",alarm="shed"}
        values: 2 1
      - series: lomos_alarm{job="lomos",instance="box2",alarm="shed"}
        values: 1 0
    alert_rule_test:
      - eval_time: 0m
        alertname: LomosBoxAlarm
        exp_alerts:
          - exp_labels: {severity: critical, job: lomos, instance: box1, alarm: too-old}
            exp_annotations:
              summary: "box1: too-old on the box or an unlisted stream"
              description: Trips may be lost or pass unchecked. Run lomos status on the box.
          - exp_labels: {severity: critical, job: lomos, instance: box2, alarm: too-old}
            exp_annotations:
              summary: "box2: too-old on the box or an unlisted stream"
              description: Trips may be lost or pass unchecked. Run lomos status on the box.
      - {eval_time: 1m, alertname: LomosBoxAlarm, exp_alerts: []}
      - eval_time: 0m
        alertname: LomosBoxWarning
        exp_alerts:
          - exp_labels: {severity: warning, job: lomos, instance: box1, alarm: shed}
            exp_annotations:
              summary: "box1: shed on the box or an unlisted stream"
              description: Run lomos status on the box.
          - exp_labels: {severity: warning, job: lomos, instance: box2, alarm: shed}
            exp_annotations:
              summary: "box2: shed on the box or an unlisted stream"
              description: Run lomos status on the box.
      - {eval_time: 1m, alertname: LomosBoxWarning, exp_alerts: []}

  - name: Each alarm has one severity, and an unknown one is critical
    interval: 1m
    input_series:
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="silent"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="signer-silent"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="refused"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="misnamed"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="wrong-port"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="two-signers"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="signing-failed"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="overflow"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="too-old"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="unknown"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="lossy"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="anchor-overdue"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="test-mode"}', values: 1}
      - {series: 'lomos_stream_alarm{job="lomos",instance="box1",stream="trip",alarm="shed"}', values: 1}
      # The last three are those of an unlisted stream.
      - {series: 'lomos_alarm{job="lomos",instance="box2",alarm="link-down"}', values: 1}
      - {series: 'lomos_alarm{job="lomos",instance="box2",alarm="too-old"}', values: 1}
      - {series: 'lomos_alarm{job="lomos",instance="box2",alarm="kernel-drop"}', values: 1}
      - {series: 'lomos_alarm{job="lomos",instance="box2",alarm="not-sent"}', values: 1}
      - {series: 'lomos_alarm{job="lomos",instance="box2",alarm="unknown"}', values: 1}
      - {series: 'lomos_alarm{job="lomos",instance="box2",alarm="shed"}', values: 1}
      - {series: 'lomos_alarm{job="lomos",instance="box2",alarm="reload-failed"}', values: 1}
      - {series: 'lomos_alarm{job="lomos",instance="box2",alarm="journal-lost"}', values: 1}
      - {series: 'lomos_alarm{job="lomos",instance="box2",alarm="syslog-down"}', values: 1}
      - {series: 'lomos_alarm{job="lomos",instance="box2",alarm="lossy"}', values: 1}
      - {series: 'lomos_alarm{job="lomos",instance="box2",alarm="anchor-overdue"}', values: 1}
      - {series: 'lomos_alarm{job="lomos",instance="box2",alarm="test-mode"}', values: 1}
    promql_expr_test:
      - expr: count by (alarm, severity) (ALERTS{instance="box1"})
        eval_time: 0m
        exp_samples:
          - {labels: '{alarm="silent",severity="critical"}', value: 1}
          - {labels: '{alarm="signer-silent",severity="critical"}', value: 1}
          - {labels: '{alarm="refused",severity="critical"}', value: 1}
          - {labels: '{alarm="misnamed",severity="critical"}', value: 1}
          - {labels: '{alarm="wrong-port",severity="critical"}', value: 1}
          - {labels: '{alarm="two-signers",severity="critical"}', value: 1}
          - {labels: '{alarm="signing-failed",severity="critical"}', value: 1}
          - {labels: '{alarm="overflow",severity="critical"}', value: 1}
          - {labels: '{alarm="too-old",severity="critical"}', value: 1}
          - {labels: '{alarm="unknown",severity="critical"}', value: 1}
          - {labels: '{alarm="lossy",severity="warning"}', value: 1}
          - {labels: '{alarm="anchor-overdue",severity="warning"}', value: 1}
          - {labels: '{alarm="test-mode",severity="warning"}', value: 1}
          - {labels: '{alarm="shed",severity="warning"}', value: 1}
      - expr: count by (alarm, severity) (ALERTS{instance="box2"})
        eval_time: 0m
        exp_samples:
          - {labels: '{alarm="link-down",severity="critical"}', value: 1}
          - {labels: '{alarm="too-old",severity="critical"}', value: 1}
          - {labels: '{alarm="kernel-drop",severity="critical"}', value: 1}
          - {labels: '{alarm="not-sent",severity="critical"}', value: 1}
          - {labels: '{alarm="unknown",severity="critical"}', value: 1}
          - {labels: '{alarm="shed",severity="warning"}', value: 1}
          - {labels: '{alarm="reload-failed",severity="warning"}', value: 1}
          - {labels: '{alarm="journal-lost",severity="warning"}', value: 1}
          - {labels: '{alarm="syslog-down",severity="warning"}', value: 1}
          - {labels: '{alarm="lossy",severity="warning"}', value: 1}
          - {labels: '{alarm="anchor-overdue",severity="warning"}', value: 1}
          - {labels: '{alarm="test-mode",severity="warning"}', value: 1}

  - name: A box that stays down alerts, and one failed scrape does not
    interval: 15s
    input_series:
      - series: up{job="lomos",instance="box1"}
        values: 1 0 1 1 0 0 0 1
      - series: up{job="lomos",instance="box2"}
        values: 1x7
    alert_rule_test:
      - {eval_time: 15s, alertname: LomosBoxDown, exp_alerts: []}
      - {eval_time: 1m15s, alertname: LomosBoxDown, exp_alerts: []}
      - eval_time: 1m30s
        alertname: LomosBoxDown
        exp_alerts:
          - exp_labels: {severity: critical, job: lomos, instance: box1}
            exp_annotations:
              summary: "box1 cannot be scraped"
              description: If its bridge has stopped, its relay is cut off. Its alarms are not seen.
      - {eval_time: 1m45s, alertname: LomosBoxDown, exp_alerts: []}

  - name: No box is scraped, with no targets and then with none that answers
    interval: 1m
    input_series:
      - series: up{job="lomos",instance="box1"}
        values: _ _ 1 0 0 1
    alert_rule_test:
      - eval_time: 1m
        alertname: LomosNoBoxes
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No box is being scraped"
              description: Check the scrape job named lomos, and the management network.
      - {eval_time: 2m, alertname: LomosNoBoxes, exp_alerts: []}
      - {eval_time: 3m, alertname: LomosNoBoxes, exp_alerts: []}
      - eval_time: 4m
        alertname: LomosNoBoxes
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No box is being scraped"
              description: Check the scrape job named lomos, and the management network.
      - {eval_time: 5m, alertname: LomosNoBoxes, exp_alerts: []}

  - name: The third restart alerts
    interval: 1m
    input_series:
      - series: lomos_uptime_seconds{job="lomos",instance="box1"}
        values: 9000 10 70 10 70 10+60x30
    alert_rule_test:
      - {eval_time: 4m, alertname: LomosBoxRestarting, exp_alerts: []}
      - eval_time: 5m
        alertname: LomosBoxRestarting
        exp_alerts:
          - exp_labels: {severity: critical, job: lomos, instance: box1}
            exp_annotations:
              summary: "box1 has restarted 3 times in 30 minutes"
              description: No frame passes during a restart. The box's log gives the cause.
      - {eval_time: 31m, alertname: LomosBoxRestarting, exp_alerts: []}

  - name: A stream's first forgery alerts, and so does a later one
    interval: 1m
    input_series:
      - series: lomos_stream_mode{job="lomos",instance="box1",role="subscribe",stream="trip",mode="enforce"}
        values: 1x30
      - series: lomos_stream_proved_total{job="lomos",instance="box1",role="subscribe",stream="trip"}
        values: 0+60x30
      - series: lomos_stream_refused_total{job="lomos",instance="box1",role="subscribe",stream="trip",reason="bad-proof"}
        values: _x10 1x9 2x10
    alert_rule_test:
      - {eval_time: 10m, alertname: LomosForgery, exp_alerts: []}
      - eval_time: 11m
        alertname: LomosForgery
        exp_alerts:
          - exp_labels: {severity: warning, job: lomos, instance: box1, role: subscribe, stream: trip, reason: bad-proof}
            exp_annotations:
              summary: "box1: bad-proof frames refused on stream trip"
              description: They did not reach the relay. Find what forges, alters or repeats this stream.
      - {eval_time: 15m, alertname: LomosForgery, exp_alerts: []}
      - eval_time: 21m
        alertname: LomosForgery
        exp_alerts:
          - exp_labels: {severity: warning, job: lomos, instance: box1, role: subscribe, stream: trip, reason: bad-proof}
            exp_annotations:
              summary: "box1: bad-proof frames refused on stream trip"
              description: They did not reach the relay. Find what forges, alters or repeats this stream.
      - {eval_time: 25m, alertname: LomosForgery, exp_alerts: []}

  - name: Each reason for a forgery alerts, and no other reason
    interval: 1m
    input_series:
      - series: lomos_stream_mode{job="lomos",instance="box1",role="subscribe",stream="trip",mode="enforce"}
        values: 1x3
      - series: lomos_stream_proved_total{job="lomos",instance="box1",role="subscribe",stream="trip"}
        values: 0+60x3
      - series: lomos_stream_refused_total{job="lomos",instance="box1",role="subscribe",stream="trip",reason="unsigned"}
        values: _ 1x2
      - series: lomos_stream_refused_total{job="lomos",instance="box1",role="subscribe",stream="trip",reason="untrusted-key"}
        values: _ 1x2
      - series: lomos_stream_refused_total{job="lomos",instance="box1",role="subscribe",stream="trip",reason="replayed"}
        values: _ 1x2
      - series: lomos_stream_refused_total{job="lomos",instance="box1",role="subscribe",stream="trip",reason="stale"}
        values: _ 1x2
    alert_rule_test:
      - eval_time: 2m
        alertname: LomosForgery
        exp_alerts:
          - exp_labels: {severity: warning, job: lomos, instance: box1, role: subscribe, stream: trip, reason: unsigned}
            exp_annotations:
              summary: "box1: unsigned frames refused on stream trip"
              description: They did not reach the relay. Find what forges, alters or repeats this stream.
          - exp_labels: {severity: warning, job: lomos, instance: box1, role: subscribe, stream: trip, reason: untrusted-key}
            exp_annotations:
              summary: "box1: untrusted-key frames refused on stream trip"
              description: They did not reach the relay. Find what forges, alters or repeats this stream.
          - exp_labels: {severity: warning, job: lomos, instance: box1, role: subscribe, stream: trip, reason: replayed}
            exp_annotations:
              summary: "box1: replayed frames refused on stream trip"
              description: They did not reach the relay. Find what forges, alters or repeats this stream.

  - name: A forgery between a restart and the next scrape alerts, though the count is the same
    interval: 1m
    input_series:
      - series: lomos_stream_mode{job="lomos",instance="box1",role="subscribe",stream="trip",mode="enforce"}
        values: 1x20
      - series: lomos_stream_proved_total{job="lomos",instance="box1",role="subscribe",stream="trip"}
        values: 9000+60x9 10+60x10
      - series: lomos_uptime_seconds{job="lomos",instance="box1"}
        values: 9000+60x9 10+60x10
      - series: lomos_stream_refused_total{job="lomos",instance="box1",role="subscribe",stream="trip",reason="replayed"}
        values: 1x20
    alert_rule_test:
      - {eval_time: 9m, alertname: LomosForgery, exp_alerts: []}
      - eval_time: 11m
        alertname: LomosForgery
        exp_alerts:
          - exp_labels: {severity: warning, job: lomos, instance: box1, role: subscribe, stream: trip, reason: replayed}
            exp_annotations:
              summary: "box1: replayed frames refused on stream trip"
              description: They did not reach the relay. Find what forges, alters or repeats this stream.
      - {eval_time: 15m, alertname: LomosForgery, exp_alerts: []}

  - name: An old count is no forgery after a gap in the scrapes
    interval: 1m
    input_series:
      - series: lomos_stream_mode{job="lomos",instance="box1",role="subscribe",stream="trip",mode="enforce"}
        values: 1x4 stale _x9 1x10
      - series: lomos_stream_proved_total{job="lomos",instance="box1",role="subscribe",stream="trip"}
        values: 0+60x4 stale _x9 900+60x10
      - series: lomos_stream_refused_total{job="lomos",instance="box1",role="subscribe",stream="trip",reason="unsigned"}
        values: 4x4 stale _x9 4x10
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="LomosForgery"}[1h])
        eval_time: 25m
        exp_samples: []

  - name: Refusals under an alarm are no forgery, before it or after it
    interval: 15s
    input_series:
      - series: lomos_stream_mode{job="lomos",instance="box1",role="subscribe",stream="trip",mode="enforce"}
        values: 1x60
      - series: lomos_stream_proved_total{job="lomos",instance="box1",role="subscribe",stream="trip"}
        values: 0+60x60
      - series: lomos_stream_refused_total{job="lomos",instance="box1",role="subscribe",stream="trip",reason="unsigned"}
        values: _x4 15+15x9 160x46
      - series: lomos_stream_alarm{job="lomos",instance="box1",role="subscribe",stream="trip",alarm="refused"}
        values: _x5 1x8 stale
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="LomosForgery",alertstate="firing"}[1h])
        eval_time: 15m
        exp_samples: []

  - name: An alarm hides no forgery on another stream or box
    interval: 1m
    input_series:
      - series: lomos_stream_mode{job="lomos",instance="box1",role="subscribe",stream="trip",mode="enforce"}
        values: 1x2
      - series: lomos_stream_proved_total{job="lomos",instance="box1",role="subscribe",stream="trip"}
        values: 0+60x2
      - series: lomos_stream_refused_total{job="lomos",instance="box1",role="subscribe",stream="trip",reason="unsigned"}
        values: _ 1 1
      - series: lomos_stream_alarm{job="lomos",instance="box1",role="subscribe",stream="samples",alarm="lossy"}
        values: 1x2
      - series: lomos_stream_alarm{job="lomos",instance="box2",role="subscribe",stream="trip",alarm="lossy"}
        values: 1x2
    alert_rule_test:
      - eval_time: 2m
        alertname: LomosForgery
        exp_alerts:
          - exp_labels: {severity: warning, job: lomos, instance: box1, role: subscribe, stream: trip, reason: unsigned}
            exp_annotations:
              summary: "box1: unsigned frames refused on stream trip"
              description: They did not reach the relay. Find what forges, alters or repeats this stream.

  - name: Refusals in monitor mode are no forgery, even once the stream is enforced
    interval: 1m
    input_series:
      - series: lomos_stream_mode{job="lomos",instance="box1",role="subscribe",stream="trip",mode="monitor"}
        values: 1x9 stale
      - series: lomos_stream_mode{job="lomos",instance="box1",role="subscribe",stream="trip",mode="enforce"}
        values: _x10 1x10
      - series: lomos_stream_proved_total{job="lomos",instance="box1",role="subscribe",stream="trip"}
        values: 0+60x20
      - series: lomos_stream_refused_total{job="lomos",instance="box1",role="subscribe",stream="trip",reason="unsigned"}
        values: 1+1x9 11x10
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="LomosForgery"}[1h])
        eval_time: 20m
        exp_samples: []

  - name: A day unenforced alerts, across a failed scrape and a change from pass to monitor
    interval: 5m
    input_series:
      - series: lomos_stream_mode{job="lomos",instance="box1",role="subscribe",stream="trip",mode="pass"}
        values: 1x99 stale
      - series: lomos_stream_mode{job="lomos",instance="box1",role="subscribe",stream="trip",mode="monitor"}
        values: _x100 1x49 stale 1x138 stale
      - series: lomos_stream_mode{job="lomos",instance="box1",role="subscribe",stream="trip",mode="enforce"}
        values: _x290 1
      - series: lomos_stream_mode{job="lomos",instance="box1",role="publish",stream="status",mode="sign"}
        values: 1x290
    alert_rule_test:
      - {eval_time: 23h59m, alertname: LomosStreamUnenforced, exp_alerts: []}
      - eval_time: 24h
        alertname: LomosStreamUnenforced
        exp_alerts:
          - exp_labels: {severity: info, job: lomos, instance: box1, role: subscribe, stream: trip}
            exp_annotations:
              summary: "box1: stream trip has not been enforced for a day"
              description: In pass and monitor mode, forged frames reach the relay.
      - {eval_time: 24h10m, alertname: LomosStreamUnenforced, exp_alerts: []}

  - name: A late trip among heartbeats alerts, and a busy or an idle stream does not
    interval: 5s
    input_series:
      - series: lomos_stream_proved_total{job="lomos",instance="box1",role="publish",stream="trip"}
        values: 0+5x60
      - series: lomos_stream_delay_seconds_total{job="lomos",instance="box1",role="publish",stream="trip"}
        values: 0x23 0.125x36
      - series: lomos_stream_proved_total{job="lomos",instance="box1",role="publish",stream="samples"}
        values: 0+24000x60
      - series: lomos_stream_delay_seconds_total{job="lomos",instance="box1",role="publish",stream="samples"}
        values: 0+24x60
      - series: lomos_stream_proved_total{job="lomos",instance="box1",role="subscribe",stream="idle"}
        values: 1x60
      - series: lomos_stream_delay_seconds_total{job="lomos",instance="box1",role="subscribe",stream="idle"}
        values: 0.5x60
    alert_rule_test:
      - {eval_time: 1m45s, alertname: LomosStreamLate, exp_alerts: []}
      - eval_time: 2m15s
        alertname: LomosStreamLate
        exp_alerts:
          - exp_labels: {severity: warning, job: lomos, instance: box1, role: publish, stream: trip}
            exp_annotations:
              summary: "box1: stream trip waits over 2 ms on average"
              description: Its frames pass late. Run lomos watch on the box, and look for an overload.
      - {eval_time: 3m15s, alertname: LomosStreamLate, exp_alerts: []}

  - name: A restart that stays pending alerts
    interval: 1m
    input_series:
      - series: lomos_restart_pending{job="lomos",instance="box1"}
        values: 0 2x15 0
    alert_rule_test:
      - {eval_time: 15m, alertname: LomosRestartPending, exp_alerts: []}
      - eval_time: 16m
        alertname: LomosRestartPending
        exp_alerts:
          - exp_labels: {severity: warning, job: lomos, instance: box1}
            exp_annotations:
              summary: "box1 has changed settings that wait for a restart"
              description: Restart the bridge when its relay can be spared, or undo the change.
      - {eval_time: 17m, alertname: LomosRestartPending, exp_alerts: []}

  - name: Lost events alert
    interval: 1m
    input_series:
      - series: lomos_events_lost_total{job="lomos",instance="box1"}
        values: 0 0 5x12
    alert_rule_test:
      - {eval_time: 1m, alertname: LomosEventsLost, exp_alerts: []}
      - eval_time: 2m
        alertname: LomosEventsLost
        exp_alerts:
          - exp_labels: {severity: warning, job: lomos, instance: box1}
            exp_annotations:
              summary: "box1 has lost events"
              description: The log or syslog could not take them, so its record has gaps.
      - {eval_time: 12m, alertname: LomosEventsLost, exp_alerts: []}
