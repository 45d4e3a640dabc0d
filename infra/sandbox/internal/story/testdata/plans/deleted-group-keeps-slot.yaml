# The owner deletes an adopted group while one of its nodes is the one drain that
# maxDisrupted allows. The other group then has a rollout to do.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 3, min: 0, max: 12, batch: 1, adopted: true}
    - {name: b, nodes: 3, min: 0, max: 12, batch: 1}
steps:
    - {do: pause, group: b}
    - {do: block-budget}
    - {do: release}
    - {when: draining, after: 3m20s, do: delete-group}
    - {do: unblock-budget}
    - {do: resume, group: b}
