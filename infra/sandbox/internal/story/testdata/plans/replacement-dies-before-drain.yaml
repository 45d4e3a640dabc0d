# EC2 takes a replacement just before the drain, while its Node still says Ready.
seed: 481
faults: true
maxDisrupted: 100%
sound: true
recoveryTimeout: 2m0s
groups:
    - {name: a, nodes: 5, min: 4, max: 8, batch: 1, adopted: true}
apps:
    - {name: api, pods: 2, volumes: true}
    - {name: bus, pods: 3, budget: 25%, startTime: 2m10s}
steps:
    - {do: bad-host, app: api, symptom: flap, launch: 4}
    - {do: release}
    - {when: canary, after: 12s, do: release-app, app: bus, symptom: flap}
    - {after: 12s, do: scale-app, app: bus, pods: 5}
    - {when: launching, do: spot-warning-for-launches}
