# A pod has a permit because it is late, and becomes ready before it can be evicted.
seed: 503
faults: true
maxDisrupted: 50%
sound: true
recoveryTimeout: 3m0s
groups:
    - {name: a, nodes: 4, min: 3, max: 7, batch: 100%}
apps:
    - {name: api, pods: 2, volumes: true}
    - {name: bus, pods: 4, budget: 1, startTime: 2m40s}
    - {name: cart, pods: 4, budget: 1, startTime: 3m10s}
    - {name: docs, pods: 3, budget: 1, volumes: true}
steps:
    - {do: bad-host, app: docs, symptom: flap, launch: 2}
    - {do: start-job, for: 8m0s}
    - {do: release}
    - {when: canary, do: spot-loss-unwarned, newest: true}
    - {when: eviction, do: release-app, app: docs, symptom: flap}
    - {when: experiment, after: 40s, do: dependency-outage, app: docs, symptom: flap, running: true, for: 2m0s}
