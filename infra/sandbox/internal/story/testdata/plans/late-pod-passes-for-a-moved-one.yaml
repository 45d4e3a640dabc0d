# A pod that was slower than recoveryTimeout becomes ready, which lets its budget give up another.
seed: 301
maxDisrupted: 50%
sound: true
recoveryTimeout: 3m0s
groups:
    - {name: a, nodes: 5, min: 4, max: 5, batch: 1, spot: true, autoscale: true}
    - {name: b, nodes: 3, min: 2, max: 6, batch: 100%, adopted: true}
apps:
    - {name: api, pods: 4, budget: 25%, startTime: 6m0s}
    - {name: bus, pods: 3, large: true, budget: 25%}
    - {name: cart, pods: 2}
    - {name: docs, pods: 8, budget: 1}
steps:
    - {do: release}
    - {when: eviction, do: release-app, group: a, app: docs}
    - {when: eviction, after: 3s, do: spot-warning, group: a}
    - {when: eviction, do: scale-jobs, group: b, pods: 12}
    - {when: eviction, after: 40s, do: scale-app, group: a, app: docs}
