# The owner deletes an adopted group while its canary boots.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 3, min: 0, max: 12, batch: 1, adopted: true}
steps:
    - {do: release}
    - {when: canary, after: 20s, do: delete-group}
    - {after: 1h, do: nothing}
