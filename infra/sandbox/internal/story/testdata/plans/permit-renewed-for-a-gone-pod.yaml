# A permit is renewed just after its pod was evicted. The next pod must still wait for the successor.
seed: 745
faults: true
maxDisrupted: 50%
groups:
    - {name: a, nodes: 3, min: 0, max: 12, batch: 2, spot: true, replaceAtRisk: true}
    - {name: b, nodes: 4, min: 1, max: 4, batch: 1, replaceAtRisk: true}
steps:
    - {do: release}
    - {when: draining, do: grow, group: a, by: 3}
    - {after: 3m20s, do: roll, group: b}
    - {after: 5s, do: abort, group: b}
    - {when: launching, after: 20s, do: release, group: a}
    - {do: change-user-data, edition: 2}
    - {when: canary, after: 1s, do: change-mode, group: b, mode: promote}
    - {after: 5s, do: remove-node, group: b, node: 2, inStandby: true, force: true}
    - {after: 1s, do: rename-group, group: a}
    - {after: 5s, do: resume, group: a}
    - {when: draining, after: 5s, do: spot-warning, group: a, node: 2}
    - {do: release}
    - {when: launching, after: 20s, do: remove-node, group: b}
    - {after: 1m30s, do: capacity-shortage, group: a, zone: us-east-1a}
    - {after: 5s, do: release, group: b}
