# A leader and its standbys are all made anew on new nodes, when no old one is left.
seed: 716
maxDisrupted: 50%
sound: true
recoveryTimeout: 2m0s
groups:
    - {name: a, nodes: 3, min: 2, max: 6, batch: 100%}
    - {name: b, nodes: 2, min: 1, max: 2, batch: 50%, spot: true}
apps:
    - {name: api, pods: 3, volumes: true}
    - {name: bus, pods: 2, startTime: 1m40s}
    - {name: cart, pods: 4, budget: 1, startTime: 1m40s}
    - {name: docs, pods: 3, leaderOnly: true}
steps:
    - {do: bad-host, app: bus, symptom: flap, launch: 2}
    - {do: start-job, for: 25m0s}
    - {do: release}
    - {when: eviction, do: spot-warning, group: a, newest: true}
    - {after: 12s, do: scale-app, group: b, app: docs}
