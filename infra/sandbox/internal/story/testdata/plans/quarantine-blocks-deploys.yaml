# An operator quarantines the only image that drover knows, and then deploys a label.
seed: 1
maxDisrupted: 1
groups:
    - {name: a, nodes: 3, min: 0, max: 12, batch: 1}
steps:
    - {do: quarantine}
    - {after: 1m, do: change-label}
