# A rollback cannot go back, in a group that takes newer images only on a roll.
seed: 409
faults: true
maxDisrupted: 10%
groups:
    - {name: a, nodes: 24, min: 0, max: 24, batch: 100%, adopted: true, replaceAtRisk: true}
steps:
    - {do: release}
    - {when: canary, do: shrink-to-min}
    - {after: 20s, do: rebalance-recommendation, node: 5, inStandby: true}
    - {when: draining, after: 1m30s, do: change-instance-types, instanceTypes: [m7g.large]}
    - {after: 5s, do: quarantine}
    - {do: release}
    - {when: canary, after: 5s, do: rebalance-recommendation, node: 2, newest: true}
    - {after: 45s, do: alarm}
    - {after: 3m20s, do: change-mode, mode: report}
    - {do: release}
    - {when: eviction, after: 5s, do: raise-max, by: 2}
    - {when: standby, after: 1m30s, do: change-instance-types, instanceTypes: [m7g.large, m5.large]}
    - {when: standby, after: 5s, do: shrink-to-min}
    - {when: launching, after: 5s, do: rollback}
