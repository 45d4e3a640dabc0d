# An owner's release scales the moved pod's successor away, while its own pods start on new nodes.
seed: 884
maxDisrupted: 50%
sound: true
recoveryTimeout: 5m0s
groups:
    - {name: a, nodes: 5, min: 4, max: 8, batch: 50%, spot: true}
apps:
    - {name: api, pods: 3, leaderOnly: true}
    - {name: bus, pods: 3, volumes: true}
    - {name: cart, pods: 8}
    - {name: docs, pods: 3, budget: 25%, startTime: 4m40s}
steps:
    - {do: bad-host, symptom: flap, launch: 2}
    - {do: start-job, for: 25m0s}
    - {do: release}
    - {when: eviction, after: 3s, do: spot-loss-unwarned, inStandby: true, newest: true}
    - {when: eviction, after: 40s, do: release-app, app: cart, symptom: crash}
    - {when: launching, do: spot-warning-for-launches}
    - {when: eviction, after: 3s, do: scale-app, app: bus, pods: 1}
