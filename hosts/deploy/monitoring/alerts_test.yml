# For promtool test rules. In each case a is in trouble, and the other series must raise no alert.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="paddock", instance="a"}', values: 1 1 0x20}
      - {series: 'paddock_ready{job="paddock", instance="a"}', values: 1 1 stale}
      - {series: 'up{job="paddock", instance="b"}', values: 1x20}
      - {series: 'paddock_ready{job="paddock", instance="b"}', values: 1x20}
      - {series: 'up{job="other", instance="c"}', values: 0x20}
    alert_rule_test:
      - {alertname: PaddockDown, eval_time: 2m, exp_alerts: []}
      - alertname: PaddockDown
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical, job: paddock, instance: a}
            exp_annotations:
              summary: "a does not answer. A server stops if its disk fails or its tree differs from the leader's: read its log"

  - interval: 1m
    input_series:
      - {series: 'paddock_ready{job="paddock", instance="a"}', values: 1 0x20}
      - {series: 'paddock_ready{job="paddock", instance="b"}', values: 1x13 0 1x5}
    alert_rule_test:
      - {alertname: PaddockNotServing, eval_time: 2m, exp_alerts: []}
      - alertname: PaddockNotServing
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical, job: paddock, instance: a}
            exp_annotations:
              summary: "a takes no writes. It has no quorum, or is loading or being refilled"

  - interval: 1m
    input_series:
      - {series: 'synced_followers{job="paddock", instance="a"}', values: 2 1x20}
      - {series: 'quorum_size{job="paddock", instance="a"}', values: 3x20}
      - {series: 'synced_followers{job="paddock", instance="b"}', values: 2x20}
      - {series: 'quorum_size{job="paddock", instance="b"}', values: 3x20}
    alert_rule_test:
      - {alertname: PaddockFollowerMissing, eval_time: 2m, exp_alerts: []}
      - alertname: PaddockFollowerMissing
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, job: paddock, instance: a}
            exp_annotations:
              summary: "A participant does not keep up with the leader a. Stop no other until it is back"

  - interval: 1m
    input_series:
      - {series: 'paddock_follower_lag{job="paddock", instance="a", member="2"}', values: 0+5000x20}
      - {series: 'paddock_follower_lag{job="paddock", instance="a", member="3"}', values: 50x20}
    alert_rule_test:
      - {alertname: PaddockFollowerLagging, eval_time: 2m, exp_alerts: []}
      - alertname: PaddockFollowerLagging
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, job: paddock, instance: a, member: "2"}
            exp_annotations:
              summary: "Member 2 is over 10,000 transactions behind. Check its disk and its link to a"

  - interval: 1m
    input_series:
      - {series: 'election_time_count{job="paddock", instance="a"}', values: 1+1x20}
      - {series: 'election_time_count{job="paddock", instance="b"}', values: 1x10 2x10}
    alert_rule_test:
      - {alertname: PaddockFrequentElections, eval_time: 2m, exp_alerts: []}
      - alertname: PaddockFrequentElections
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, job: paddock, instance: a}
            exp_annotations:
              summary: "a has seen over three elections in 15 minutes. Check the members' disks and links"

  - interval: 1m
    input_series:
      - {series: 'fsynctime_sum{job="paddock", instance="a"}', values: 0+2000x20}
      - {series: 'fsynctime_count{job="paddock", instance="a"}', values: 0+10x20}
      - {series: 'fsynctime_sum{job="paddock", instance="b"}', values: 0+2000x20}
      - {series: 'fsynctime_count{job="paddock", instance="b"}', values: 0+1000x20}
    alert_rule_test:
      - {alertname: PaddockSlowSyncs, eval_time: 2m, exp_alerts: []}
      - alertname: PaddockSlowSyncs
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, job: paddock, instance: a}
            exp_annotations:
              summary: "A sync of the log takes over 100 ms on a. Give dataLogDir a faster disk"

  - interval: 1m
    input_series:
      - {series: 'updatelatency_sum{job="paddock", instance="a"}', values: 0+3000x20}
      - {series: 'updatelatency_count{job="paddock", instance="a"}', values: 0+10x20}
      - {series: 'updatelatency_sum{job="paddock", instance="b"}', values: 9000x20}
      - {series: 'updatelatency_count{job="paddock", instance="b"}', values: 1x20}
    alert_rule_test:
      - {alertname: PaddockSlowWrites, eval_time: 2m, exp_alerts: []}
      - alertname: PaddockSlowWrites
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, job: paddock, instance: a}
            exp_annotations:
              summary: "A write takes over 250 ms on a. Check the leader's disk and the links between members"

  - interval: 1m
    input_series:
      - {series: 'connection_rejected{job="paddock", instance="a"}', values: 0+3x20}
      - {series: 'connection_rejected{job="paddock", instance="b"}', values: 0x11 5x9}
    alert_rule_test:
      - {alertname: PaddockRejectsConnections, eval_time: 2m, exp_alerts: []}
      - alertname: PaddockRejectsConnections
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, job: paddock, instance: a}
            exp_annotations:
              summary: "a keeps turning clients away. Its log names the limit, maxClientCnxns or maxCnxns"

  - interval: 1m
    input_series:
      - {series: 'open_file_descriptor_count{job="paddock", instance="a"}', values: 900x20}
      - {series: 'max_file_descriptor_count{job="paddock", instance="a"}', values: 1024x20}
      - {series: 'open_file_descriptor_count{job="paddock", instance="b"}', values: 900x20}
      - {series: 'max_file_descriptor_count{job="paddock", instance="b"}', values: 65536x20}
    alert_rule_test:
      - {alertname: PaddockShortOfDescriptors, eval_time: 2m, exp_alerts: []}
      - alertname: PaddockShortOfDescriptors
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, job: paddock, instance: a}
            exp_annotations:
              summary: "a uses over 80% of its file descriptors. Raise its limit"

  - interval: 1m
    input_series:
      - {series: 'paddock_certificate_expiry_timestamp_seconds{job="paddock", instance="a", port="peer"}', values: 500000x20}
      - {series: 'paddock_certificate_expiry_timestamp_seconds{job="paddock", instance="a", port="client"}', values: 700000x20}
    alert_rule_test:
      - {alertname: PaddockCertificateExpiresSoon, eval_time: 2m, exp_alerts: []}
      - alertname: PaddockCertificateExpiresSoon
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, job: paddock, instance: a, port: peer}
            exp_annotations:
              summary: "The peer certificate of a expires within a week. Renew it"
