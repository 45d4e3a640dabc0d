# An abort brings 24 instances back from Standby, which takes two calls and raises
# the maximum twice. The invocation dies at the second raise.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 25, min: 0, max: 25, batch: 100%}
steps:
    - {do: release}
    - {when: second-batch, after: 20s, do: kill-at-group-update, call: 2}
    - {do: abort}
