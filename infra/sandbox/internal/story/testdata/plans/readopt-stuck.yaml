# An adopted group is rolled, released and adopted again.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 3, min: 0, max: 12, batch: 1, adopted: true}
steps:
    - {do: release}
    - {after: 15m, do: leave-group-out, for: 10m}
    - {do: release}
    - {after: 10m, do: roll}
