# A workload takes longer to start than recoveryTimeout allows, on any node.
seed: 1
maxDisrupted: 1
sound: true
recoveryTimeout: 3m0s
groups:
    - {name: a, nodes: 3, min: 2, max: 6, batch: 1}
apps:
    - {name: api, pods: 3, startTime: 4m0s}
steps:
    - {do: release}
