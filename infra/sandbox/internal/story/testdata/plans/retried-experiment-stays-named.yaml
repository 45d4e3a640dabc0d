# A budget keeps a hanging pod on its new node, and the experiment is tried once more.
seed: 609
maxDisrupted: 2
sound: true
recoveryTimeout: 3m0s
groups:
    - {name: a, nodes: 4, min: 3, max: 7, batch: 1}
    - {name: b, nodes: 2, min: 1, max: 5, batch: 100%}
apps:
    - {name: api, pods: 1, large: true, budget: 1}
    - {name: bus, pods: 2, leaderOnly: true}
    - {name: cart, pods: 3}
    - {name: docs, pods: 4, budget: 25%, startTime: 3m10s}
steps:
    - {do: cannot-restart, app: api, symptom: hang}
    - {do: bad-host, symptom: crash, launch: 4}
    - {do: release}
    - {when: eviction, after: 40s, do: spot-warning, group: b, newest: true}
    - {when: experiment, do: scale-app, group: b, app: docs, pods: 2}
    - {do: release-app, group: a, app: cart, symptom: hang}
    - {when: eviction, after: 12s, do: dependency-outage, group: b, app: bus, symptom: hang, for: 3m0s}
