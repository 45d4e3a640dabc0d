# A rollback quarantines an image, and then the stack is destroyed and deployed again.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 3, min: 0, max: 12, batch: 1}
steps:
    - {do: release}
    - {when: standby, do: rollback}
    - {after: 5m, do: reinstall}
