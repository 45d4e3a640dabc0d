# Pods crash in an outage while their node is drained, and their budget holds them until they recover.
seed: 198
maxDisrupted: 100%
sound: true
recoveryTimeout: 2m0s
groups:
    - {name: a, nodes: 5, min: 4, max: 5, batch: 50%, autoscale: true}
apps:
    - {name: api, pods: 1, startTime: 3m0s}
    - {name: bus, pods: 3, volumes: true}
steps:
    - {do: start-job, for: 25m0s}
    - {do: release}
    - {when: eviction, do: dependency-outage, symptom: flap, running: true, for: 3m0s}
    - {when: eviction, do: release-app, app: api, symptom: crash}
