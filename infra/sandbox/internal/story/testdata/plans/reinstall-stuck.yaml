# An adopted group is rolled, and then the stack is destroyed and deployed again.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 3, min: 0, max: 12, batch: 1, adopted: true}
steps:
    - {do: release}
    - {after: 15m, do: reinstall}
    - {do: release}
