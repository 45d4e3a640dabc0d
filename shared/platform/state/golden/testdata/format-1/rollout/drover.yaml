apiVersion: drover/v1
kind: Cluster
metadata: {name: prod}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: eks-node
  amiFamily: AL2023
  amiSelectorTerms: [{ssmParameter: /images/node}]
  subnetSelectorTerms: [{id: subnet-0aaaaaaaaaaaaaaaa}]
  securityGroupSelectorTerms: [{id: sg-0aaaaaaaaaaaaaaaa}]
---
apiVersion: drover/v1
kind: NodeGroup
metadata: {name: web}
spec:
  nodeClass: default
  instanceTypes: [m5.large]
  size: {min: 0, max: 10, desired: 3}
  labels: {team: shop}
  rollout: {bake: 1m}
