# Prometheus alert rules for Paddock. They need no particular job name. docs/monitoring.md describes the metrics.
groups:
  - name: paddock
    rules:
      - alert: PaddockDown
        # It knows a Paddock by its last day of metrics. To cover one that is down for longer, write up{job="YOURS"} == 0.
        expr: up == 0 and on (job, instance) count_over_time(paddock_ready[1d])
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. A server stops if its disk fails or its tree differs from the leader's: read its log"

      - alert: PaddockNotServing
        expr: paddock_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} takes no writes. It has no quorum, or is loading or being refilled"

      - alert: PaddockFollowerMissing
        expr: synced_followers < quorum_size - 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A participant does not keep up with the leader {{ $labels.instance }}. Stop no other until it is back"

      - alert: PaddockFollowerLagging
        expr: paddock_follower_lag > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Member {{ $labels.member }} is over 10,000 transactions behind. Check its disk and its link to {{ $labels.instance }}"

      - alert: PaddockFrequentElections
        expr: increase(election_time_count[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has seen over three elections in 15 minutes. Check the members' disks and links"

      - alert: PaddockSlowSyncs
        expr: rate(fsynctime_sum[5m]) / rate(fsynctime_count[5m]) > 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A sync of the log takes over 100 ms on {{ $labels.instance }}. Give dataLogDir a faster disk"

      - alert: PaddockSlowWrites
        expr: rate(updatelatency_sum[5m]) / rate(updatelatency_count[5m]) > 250
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A write takes over 250 ms on {{ $labels.instance }}. Check the leader's disk and the links between members"

      - alert: PaddockRejectsConnections
        expr: rate(connection_rejected[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps turning clients away. Its log names the limit, maxClientCnxns or maxCnxns"

      - alert: PaddockShortOfDescriptors
        expr: open_file_descriptor_count / max_file_descriptor_count > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses over 80% of its file descriptors. Raise its limit"

      - alert: PaddockCertificateExpiresSoon
        expr: paddock_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.port }} certificate of {{ $labels.instance }} expires within a week. Renew it"
