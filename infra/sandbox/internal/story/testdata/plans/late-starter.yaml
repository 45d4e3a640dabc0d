# A slow pod that a spot loss has moved becomes ready just as the rollout moves its first.
seed: 131
maxDisrupted: 100%
sound: true
recoveryTimeout: 2m0s
groups:
    - {name: a, nodes: 3, min: 2, max: 6, batch: 1, adopted: true}
apps:
    - {name: api, pods: 1, startTime: 1m40s}
    - {name: bus, pods: 3, leaderOnly: true}
    - {name: cart, pods: 4, budget: 25%, startTime: 2m10s}
    - {name: docs, pods: 3, leaderOnly: true}
steps:
    - {do: cannot-restart, app: docs, symptom: crash}
    - {do: bad-host, app: docs, symptom: hang, launch: 2}
    - {do: start-job, for: 8m0s}
    - {do: release}
    - {when: standby, do: spot-warning, newest: true}
    - {when: eviction, do: dependency-outage, app: bus, symptom: crash, for: 20s}
    - {when: eviction, after: 3s, do: scale-app, app: docs}
    - {when: experiment, do: release-app, app: docs, symptom: hang}
