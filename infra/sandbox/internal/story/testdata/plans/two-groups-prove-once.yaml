# Two groups roll one image. A pod that lands on the other group's new node must prove it there.
seed: 7
maxDisrupted: 50%
sound: true
groups:
    - {name: a, nodes: 3, min: 2, max: 6, batch: 100%}
    - {name: b, nodes: 3, min: 2, max: 6, batch: 1}
apps:
    - {name: api, pods: 4, startTime: 4m0s}
steps:
    - {do: release}
