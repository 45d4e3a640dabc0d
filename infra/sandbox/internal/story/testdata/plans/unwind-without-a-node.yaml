# A rollback finds that the Node of the instance in Standby was deleted.
seed: 819
maxDisrupted: 100%
groups:
    - {name: a, nodes: 24, min: 0, max: 33, batch: 100%}
steps:
    - {do: release}
    - {when: standby, do: pause}
    - {after: 5s, do: block-budget}
    - {when: launching, after: 1m30s, do: delete-standby-node}
    - {do: release}
    - {when: standby, do: rollback}
    - {when: standby, after: 45s, do: rollback}
    - {after: 45s, do: rollback}
