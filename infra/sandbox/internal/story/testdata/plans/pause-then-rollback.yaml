# An operator pauses a group, and then rolls it back.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 3, min: 0, max: 12, batch: 1}
steps:
    - {do: release}
    - {when: second-batch, after: 3m20s, do: pause}
    - {after: 30s, do: rollback}
