# A pod is pending for a zone that has no node. An emptied node of another zone is no place for it.
seed: 824
volumes: true
maxDisrupted: 1
groups:
    - {name: a, nodes: 2, min: 0, max: 11, batch: 1}
steps:
    - {do: release}
    - {when: second-batch, after: 20s, do: lift-quarantine}
    - {after: 20s, do: delete-standby-node, node: 3}
