# A moved pod hangs, and a release that hangs too leaves its budget unmet.
seed: 139
maxDisrupted: 2
sound: true
recoveryTimeout: 3m0s
groups:
    - {name: a, nodes: 6, min: 5, max: 9, batch: 1, spot: true, autoscale: true}
apps:
    - {name: api, pods: 3, large: true, budget: 25%}
    - {name: bus, pods: 2, sick: flap}
steps:
    - {do: cannot-restart, app: api, symptom: hang}
    - {do: break-pod, app: bus, symptom: crash}
    - {do: release}
    - {when: eviction, after: 3s, do: scale-jobs, pods: 14}
    - {after: 12s, do: dependency-outage, symptom: cannot-pull, running: true, for: 1m10s}
    - {when: eviction, do: release-app, app: api, symptom: hang}
    - {when: eviction, after: 12s, do: scale-app, app: bus}
