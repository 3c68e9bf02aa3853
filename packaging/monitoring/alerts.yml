# Prometheus alert rules for a station of LoMoS boxes.
#
# On each box, set `listen` under [metrics] to its address on the management network; the metrics
# have no authentication. Then put this in prometheus.yml, with one target for each box:
#
#   rule_files:
#     - alerts.yml
#   scrape_configs:
#     - job_name: lomos
#       scrape_interval: 5s
#       static_configs:
#         - targets: ["box1:9850", "box2:9850"]
#
# An alarm that comes and goes between two scrapes is not seen here. docs/operation.md explains
# each alarm. After a change, run `promtool test rules alerts-test.yml`.
#
# Label values appear in annotations as plain text only, never in a link or a command.

groups:
  - name: lomos
    interval: 5s
    rules:
      # The bridge debounces its alarms, so these four rules have no `for`. They name only the
      # warnings, so that an alarm from a later release is critical.
      - alert: LomosStreamAlarm
        expr: lomos_stream_alarm{job="lomos", alarm!~"lossy|anchor-overdue|test-mode|shed"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.alarm }} on stream {{ $labels.stream }}"
          description: Trips may be lost or pass unchecked. Run lomos status on the box.

      - alert: LomosStreamWarning
        expr: lomos_stream_alarm{job="lomos", alarm=~"lossy|anchor-overdue|test-mode|shed"} > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.alarm }} on stream {{ $labels.stream }}"
          description: Run lomos status on the box.

      # lomos_alarm counts the streams' alarms too. What the listed streams do not account for
      # belongs to the box itself, or to an unlisted stream, which has no series of its own.
      - alert: LomosBoxAlarm
        expr: |
          lomos_alarm{job="lomos", alarm!~"lossy|anchor-overdue|test-mode|shed|reload-failed|journal-lost|syslog-down|certificate-expiry|trust-file"} > 0
          unless lomos_alarm <= sum without (role, stream) (lomos_stream_alarm)
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.alarm }} on the box or an unlisted stream"
          description: Trips may be lost or pass unchecked. Run lomos status on the box.

      - alert: LomosBoxWarning
        expr: |
          lomos_alarm{job="lomos", alarm=~"lossy|anchor-overdue|test-mode|shed|reload-failed|journal-lost|syslog-down|certificate-expiry|trust-file"} > 0
          unless lomos_alarm <= sum without (role, stream) (lomos_stream_alarm)
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.alarm }} on the box or an unlisted stream"
          description: Run lomos status on the box.

      - alert: LomosBoxDown
        expr: up{job="lomos"} == 0
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: If its bridge has stopped, its relay is cut off. Its alarms are not seen.

      - alert: LomosNoBoxes
        expr: absent(up{job="lomos"} == 1)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: No box is being scraped
          description: Check the scrape job named lomos, and the management network.

      - alert: LomosBoxRestarting
        expr: resets(lomos_uptime_seconds{job="lomos"}[30m]) >= 3
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in 30 minutes"
          description: No frame passes during a restart. The box's log gives the cause.

      # A stream's series for a reason appears at its first refusal, which increase() cannot see.
      # So a series also counts if a recent scrape had the stream without it, or if the bridge has
      # just started. An old count that returns after a gap in the scrapes does not.
      #
      # A stream with an alarm is left to that alarm: `for` gives the bridge time to raise it.
      # Alarms and modes are looked back on as far as refusals are, so that neither the end of an
      # alarm nor a change to enforce looks like a forgery.
      - alert: LomosForgery
        expr: |
          lomos_stream_refused_total{job="lomos", role="subscribe",
            reason=~"bad-proof|unsigned|untrusted-key|replayed"} > 0
          and (
            increase(lomos_stream_refused_total[5m]) > 0
            or count_over_time(lomos_stream_refused_total[5m])
              < ignoring (reason) group_left () count_over_time(lomos_stream_proved_total[5m])
            or lomos_stream_refused_total and ignoring (role, stream, reason) lomos_uptime_seconds < 300
          )
          and ignoring (reason, mode) lomos_stream_mode{mode="enforce"}
          unless ignoring (reason, mode) last_over_time(lomos_stream_mode{mode!="enforce"}[5m])
          unless ignoring (reason, alarm) last_over_time(lomos_stream_alarm[5m])
        for: 30s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.reason }} frames refused on stream {{ $labels.stream }}"
          description: They did not reach the relay. Find what forges, alters or repeats this stream.

      # A box alarms only when it drops a frame, which may have waited for a second by then.
      # Among a heartbeat a second, one trip that waits 125 ms takes the mean past 2 ms.
      - alert: LomosStreamLate
        expr: |
          increase(lomos_stream_delay_seconds_total{job="lomos"}[1m])
            > 0.002 * increase(lomos_stream_proved_total[1m])
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: stream {{ $labels.stream }} waits over 2 ms on average"
          description: Its frames pass late. Run lomos watch on the box, and look for an overload.

      # The look back keeps a restart or a failed scrape from starting the day anew.
      - alert: LomosStreamUnenforced
        expr: |
          max without (mode) (last_over_time(lomos_stream_mode{job="lomos", mode=~"pass|monitor"}[10m]))
          unless ignoring (mode) last_over_time(lomos_stream_mode{mode="enforce"}[10m])
        for: 1d
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }}: stream {{ $labels.stream }} has not been enforced for a day"
          description: In pass and monitor mode, forged frames reach the relay.

      - alert: LomosRestartPending
        expr: lomos_restart_pending{job="lomos"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has changed settings that wait for a restart"
          description: Restart the bridge when its relay can be spared, or undo the change.

      - alert: LomosEventsLost
        expr: increase(lomos_events_lost_total{job="lomos"}[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has lost events"
          description: The log or syslog could not take them, so its record has gaps.
