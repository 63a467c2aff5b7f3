# Prometheus alert rules for simfed gateways. docs/monitoring.md explains them, and alerts.test.yml tests them.
groups:
  - name: simfed
    rules:
      - alert: SimfedGatewayDown
        expr: up{job="simfed"} == 0
        for: 15s
        labels: { severity: critical }
        annotations:
          summary: "The gateway {{ $labels.instance }} does not answer"
          description: Check that it is running, and that Prometheus has its token.

      - alert: SimfedSimulatorSilent
        expr: increase(simfed_entity_timeouts_total[1m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Entities have timed out on bridge {{ $labels.bridge }} of {{ $labels.instance }}"
          description: A DIS simulator has stopped sending. The Senders tab of the console shows who was last heard when.

      - alert: SimfedBridgeSilent
        expr: rate(simfed_datagrams_received_total[30s]) == 0 and increase(simfed_datagrams_received_total[10m]) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "Nothing arrives any more on bridge {{ $labels.bridge }} of {{ $labels.instance }}"
          description: It had traffic within ten minutes. If the exercise goes on, check the network and its multicast routing.

      - alert: SimfedFederateSilent
        expr: simfed_federates < max_over_time(simfed_federates[5m])
        for: 15s
        labels: { severity: warning }
        annotations:
          summary: "A node of the federation has left {{ $labels.instance }}"
          description: It resigned or fell silent, and has not come back. The log of the gateway says which.

      - alert: SimfedHlaFederateLost
        expr: increase(simfed_hla_endings_total{reason=~"not_resumed|queue_full"}[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "An HLA federate of {{ $labels.instance }} was lost: {{ $labels.reason }}"
          description: It fell silent or stopped reading its callbacks, and the RTI has resigned it.

      - alert: SimfedKernelDrops
        expr: >-
          increase(simfed_pdus_dropped_total{reason="kernel"}[1m]) > 0
          or increase(simfed_federation_rejected_total{reason="kernel"}[1m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "The kernel of {{ $labels.instance }} is dropping datagrams"
          description: A socket buffer was full. Raise net.core.rmem_max and restart the gateway, or lighten the load.

      - alert: SimfedSendsFailing
        expr: increase(simfed_pdus_dropped_total{reason=~"queue_full|send_error"}[1m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "PDUs cannot be sent on bridge {{ $labels.bridge }} of {{ $labels.instance }}: {{ $labels.reason }}"
          description: The network is slower than the traffic for it, or the system refuses to send. The log says which.

      - alert: SimfedDuplicateIds
        expr: increase(simfed_faults_total{rule="duplicate-id"}[1m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "Two simulators on {{ $labels.instance }} use the same entity id"
          description: The Findings tab of the console names them. Give each its own site and application number.

      - alert: SimfedLoop
        expr: rate(simfed_pdus_dropped_total{reason="loop"}[30s]) > 0
        for: 30s
        labels: { severity: warning }
        annotations:
          summary: "PDUs are coming round again on bridge {{ $labels.bridge }} of {{ $labels.instance }}"
          description: Another gateway or relay joins the same networks. The copies are dropped, and the Senders tab marks the relay.

      - alert: SimfedSiteLinkLost
        expr: simfed_site_link_up == 0 and on (instance) simfed_sites_active == 1
        for: 15s
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has lost its link to the site {{ $labels.site }}"
          description: Objects of that site are stale. Check the wide-area network and the gateway at the other end.

      - alert: SimfedLogicalTimeStalled
        expr: simfed_hla_logical_time > 0 and changes(simfed_hla_logical_time[1m]) == 0
        for: 30s
        labels: { severity: warning }
        annotations:
          summary: "The logical time of {{ $labels.federate }} in {{ $labels.execution }} stands still"
          description: Unless the execution is paused, the regulating federate with the least logical time is holding the others up.
