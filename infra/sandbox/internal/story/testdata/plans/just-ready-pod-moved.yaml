# A pod that was sent back is evicted again a few seconds after it has become ready.
seed: 149
faults: true
maxDisrupted: 2
sound: true
recoveryTimeout: 5m0s
groups:
    - {name: a, nodes: 6, min: 5, max: 9, batch: 100%, adopted: true}
apps:
    - {name: api, pods: 3, startTime: 5m10s}
    - {name: bus, pods: 2, startTime: 4m40s}
steps:
    - {do: bad-host, app: api, symptom: crash, launch: 3}
    - {do: release}
    - {when: eviction, after: 12s, do: scale-app, app: api, pods: 5}
    - {when: launching, do: spot-warning-for-launches}
    - {do: dependency-outage, symptom: hang, for: 2m0s}
