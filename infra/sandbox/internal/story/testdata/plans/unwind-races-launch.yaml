# An unwind gives up capacity that a lagging read shows as unlaunched, just after Auto Scaling has launched it.
seed: 506
faults: true
maxDisrupted: 2
groups:
    - {name: a, nodes: 1, min: 1, max: 10, batch: 1, spot: true}
steps:
    - {do: change-user-data, edition: 3}
    - {when: eviction, do: health-event, node: 4, inStandby: true, in: 1h18m0s}
    - {when: standby, after: 45s, do: health-event, node: 1, in: 1h18m0s}
    - {after: 1m30s, do: quarantine}
    - {after: 5s, do: quarantine}
    - {when: draining, after: 45s, do: uncordon-all}
