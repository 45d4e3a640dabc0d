# The owner grows the group seconds before drover carries out an earlier request to grow it by less.
seed: 915
faults: true
maxDisrupted: 1
groups:
    - {name: a, nodes: 27, min: 0, max: 36, batch: 100%}
steps:
    - {do: release}
    - {when: standby, after: 45s, do: change-user-data, edition: 1}
    - {after: 20s, do: remove-node, inStandby: true}
    - {after: 20s, do: spot-warning, inStandby: true}
    - {do: release}
    - {when: second-batch, after: 1m30s, do: scale-up, by: 1}
    - {after: 20s, do: block-budget}
    - {after: 5s, do: grow, by: 2}
