# A pod fails on one new node in a short outage, and then on another that is a bad host.
seed: 1
maxDisrupted: 1
sound: true
groups:
    - {name: a, nodes: 3, min: 2, max: 6, batch: 1}
apps:
    - {name: api, pods: 3}
steps:
    - {do: bad-host, symptom: crash, launch: 3}
    - {do: release}
    - {when: eviction, do: dependency-outage, app: api, symptom: crash, for: 1m0s}
