package sandboxtest

import "github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"

// Crashing returns the defect of an image whose nodes are Ready, and on which the named workloads crash.
func Crashing(workloads ...string) k8s.Defect {
	return k8s.Defect{Pods: k8s.Failure{Symptom: k8s.Crash}, Workloads: workloads}
}
