# The owner shrinks a group in the second in which an abort brings a node back.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 3, min: 0, max: 7, batch: 1}
steps:
    - {do: release}
    - {when: standby, after: 5s, do: abort}
    - {after: 500ms, do: shrink, by: 1}
