# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 10s

tests:
  - interval: 10s
    input_series:
      - { series: 'up{job="simfed", instance="a"}', values: 1x5 0x10 }
      - { series: 'up{job="other", instance="b"}', values: 0x15 }
    alert_rule_test:
      - { eval_time: 70s, alertname: SimfedGatewayDown, exp_alerts: [] }
      - eval_time: 80s
        alertname: SimfedGatewayDown
        exp_alerts:
          - exp_labels: { instance: a, job: simfed, severity: critical }
            exp_annotations:
              summary: "The gateway a does not answer"
              description: Check that it is running, and that Prometheus has its token.

  - interval: 10s
    input_series:
      - { series: 'simfed_entity_timeouts_total{instance="a", bridge="range"}', values: 4x9 30x20 }
    alert_rule_test:
      - { eval_time: 90s, alertname: SimfedSimulatorSilent, exp_alerts: [] }
      - eval_time: 110s
        alertname: SimfedSimulatorSilent
        exp_alerts:
          - exp_labels: { instance: a, bridge: range, severity: warning }
            exp_annotations:
              summary: "Entities have timed out on bridge range of a"
              description: A DIS simulator has stopped sending. The Senders tab of the console shows who was last heard when.
      - { eval_time: 200s, alertname: SimfedSimulatorSilent, exp_alerts: [] }

  - interval: 10s
    input_series:
      - { series: 'simfed_datagrams_received_total{instance="a", bridge="range"}', values: 0+100x10 1000x90 }
      - { series: 'simfed_datagrams_received_total{instance="a", bridge="unused"}', values: 0x100 }
    alert_rule_test:
      - { eval_time: 150s, alertname: SimfedBridgeSilent, exp_alerts: [] }
      - eval_time: 200s
        alertname: SimfedBridgeSilent
        exp_alerts:
          - exp_labels: { instance: a, bridge: range, severity: warning }
            exp_annotations:
              summary: "Nothing arrives any more on bridge range of a"
              description: It had traffic within ten minutes. If the exercise goes on, check the network and its multicast routing.
      - { eval_time: 800s, alertname: SimfedBridgeSilent, exp_alerts: [] }

  - interval: 10s
    input_series:
      - { series: 'simfed_federates{instance="a"}', values: 3x5 2 3x5 2x50 }
    alert_rule_test:
      - { eval_time: 70s, alertname: SimfedFederateSilent, exp_alerts: [] }
      - eval_time: 150s
        alertname: SimfedFederateSilent
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: "A node of the federation has left a"
              description: It resigned or fell silent, and has not come back. The log of the gateway says which.
      - { eval_time: 500s, alertname: SimfedFederateSilent, exp_alerts: [] }

  - interval: 10s
    input_series:
      - { series: 'simfed_hla_endings_total{instance="a", reason="not_resumed"}', values: 0x9 1x9 }
      - { series: 'simfed_hla_endings_total{instance="a", reason="terminated"}', values: 0+1x20 }
    alert_rule_test:
      - { eval_time: 90s, alertname: SimfedHlaFederateLost, exp_alerts: [] }
      - eval_time: 110s
        alertname: SimfedHlaFederateLost
        exp_alerts:
          - exp_labels: { instance: a, reason: not_resumed, severity: warning }
            exp_annotations:
              summary: "An HLA federate of a was lost: not_resumed"
              description: It fell silent or stopped reading its callbacks, and the RTI has resigned it.

  - interval: 10s
    input_series:
      - { series: 'simfed_pdus_dropped_total{instance="a", bridge="range", reason="kernel"}', values: 0x9 7x40 }
      - { series: 'simfed_pdus_dropped_total{instance="a", bridge="range", reason="echo"}', values: 0+9x50 }
      - { series: 'simfed_federation_rejected_total{instance="a", reason="kernel"}', values: 0x29 2x20 }
    alert_rule_test:
      - { eval_time: 90s, alertname: SimfedKernelDrops, exp_alerts: [] }
      - eval_time: 110s
        alertname: SimfedKernelDrops
        exp_alerts:
          - exp_labels: { instance: a, bridge: range, reason: kernel, severity: critical }
            exp_annotations:
              summary: "The kernel of a is dropping datagrams"
              description: A socket buffer was full. Raise net.core.rmem_max and restart the gateway, or lighten the load.
      - { eval_time: 200s, alertname: SimfedKernelDrops, exp_alerts: [] }
      - eval_time: 310s
        alertname: SimfedKernelDrops
        exp_alerts:
          - exp_labels: { instance: a, reason: kernel, severity: critical }
            exp_annotations:
              summary: "The kernel of a is dropping datagrams"
              description: A socket buffer was full. Raise net.core.rmem_max and restart the gateway, or lighten the load.

  - interval: 10s
    input_series:
      - { series: 'simfed_pdus_dropped_total{instance="a", bridge="range", reason="queue_full"}', values: 0x9 7x9 }
    alert_rule_test:
      - { eval_time: 90s, alertname: SimfedSendsFailing, exp_alerts: [] }
      - eval_time: 110s
        alertname: SimfedSendsFailing
        exp_alerts:
          - exp_labels: { instance: a, bridge: range, reason: queue_full, severity: critical }
            exp_annotations:
              summary: "PDUs cannot be sent on bridge range of a: queue_full"
              description: The network is slower than the traffic for it, or the system refuses to send. The log says which.

  - interval: 10s
    input_series:
      - { series: 'simfed_faults_total{instance="a", rule="duplicate-id", severity="error"}', values: 0x9 1+1x9 }
      - { series: 'simfed_faults_total{instance="a", rule="clock-skew", severity="warning"}', values: 0+1x20 }
    alert_rule_test:
      - { eval_time: 90s, alertname: SimfedDuplicateIds, exp_alerts: [] }
      - eval_time: 110s
        alertname: SimfedDuplicateIds
        exp_alerts:
          - exp_labels: { instance: a, rule: duplicate-id, severity: critical }
            exp_annotations:
              summary: "Two simulators on a use the same entity id"
              description: The Findings tab of the console names them. Give each its own site and application number.

  - interval: 10s
    input_series:
      - { series: 'simfed_pdus_dropped_total{instance="a", bridge="range", reason="loop"}', values: 0x3 1x9 2+50x20 }
    alert_rule_test:
      - { eval_time: 60s, alertname: SimfedLoop, exp_alerts: [] }
      - eval_time: 200s
        alertname: SimfedLoop
        exp_alerts:
          - exp_labels: { instance: a, bridge: range, reason: loop, severity: warning }
            exp_annotations:
              summary: "PDUs are coming round again on bridge range of a"
              description: Another gateway or relay joins the same networks. The copies are dropped, and the Senders tab marks the relay.

  - interval: 10s
    input_series:
      - { series: 'simfed_site_link_up{instance="a", site="south"}', values: 1x3 0 1x4 0x10 }
      - { series: 'simfed_sites_active{instance="a"}', values: 1x20 }
      - { series: 'simfed_site_link_up{instance="standby", site="south"}', values: 0x20 }
      - { series: 'simfed_sites_active{instance="standby"}', values: 0x20 }
    alert_rule_test:
      - { eval_time: 50s, alertname: SimfedSiteLinkLost, exp_alerts: [] }
      - eval_time: 130s
        alertname: SimfedSiteLinkLost
        exp_alerts:
          - exp_labels: { instance: a, site: south, severity: critical }
            exp_annotations:
              summary: "a has lost its link to the site south"
              description: Objects of that site are stale. Check the wide-area network and the gateway at the other end.

  - interval: 10s
    input_series:
      - { series: 'simfed_hla_logical_time{instance="a", execution="drill", federate="tank"}', values: 0+1x10 10x20 }
      - { series: 'simfed_hla_logical_time{instance="a", execution="drill", federate="jet"}', values: 0+1x30 }
      - { series: 'simfed_hla_logical_time{instance="a", execution="drill", federate="logger"}', values: 0x30 }
    alert_rule_test:
      - { eval_time: 150s, alertname: SimfedLogicalTimeStalled, exp_alerts: [] }
      - eval_time: 220s
        alertname: SimfedLogicalTimeStalled
        exp_alerts:
          - exp_labels: { instance: a, execution: drill, federate: tank, severity: warning }
            exp_annotations:
              summary: "The logical time of tank in drill stands still"
              description: Unless the execution is paused, the regulating federate with the least logical time is holding the others up.
