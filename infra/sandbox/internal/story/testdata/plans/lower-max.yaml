# A deploy lowers the maximum below the size, while a budget blocks every drain.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 3, min: 0, max: 12, batch: 1}
steps:
    - {do: block-budget}
    - {do: change-bounds, max: 2}
    - {after: 15m, do: nothing}
