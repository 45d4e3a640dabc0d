# A release scales a moved pod's successor away from a node that has had a spot warning.
seed: 899
faults: true
maxDisrupted: 1
sound: true
recoveryTimeout: 5m0s
groups:
    - {name: a, nodes: 4, min: 3, max: 7, batch: 2, spot: true}
apps:
    - {name: api, pods: 4}
    - {name: bus, pods: 2}
steps:
    - {do: release}
    - {when: launching, do: spot-warning-for-launches}
    - {when: eviction, do: spot-warning, newest: true}
    - {when: eviction, do: release-app, app: api, symptom: hang}
    - {when: experiment, after: 3s, do: dependency-outage, app: api, symptom: hang, running: true, for: 20s}
