# A rollback begins while the Kubernetes API is away, and then a budget blocks.
seed: 3180
maxDisrupted: 1
groups:
    - {name: a, nodes: 4, min: 4, max: 4, batch: 2}
steps:
    - {do: release}
    - {when: second-batch, do: outage, for: 8m, service: k8s}
    - {after: 5s, do: rollback}
    - {after: 45s, do: block-budget}
    - {when: standby, after: 1s, do: outage, for: 23m, service: events}
