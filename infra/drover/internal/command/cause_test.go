package command_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/infra/drover/internal/status"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

func (a account) rollbackCause() string {
	record, err := groupstate.States.Get(a.t.Context(), a.State(), a.Group("web").Name)
	if err != nil || record.Value.Run == nil {
		return ""
	}
	return record.Value.Run.RollbackCause
}

func (a account) groupStatus() status.Group {
	a.t.Helper()
	var s status.Status
	if err := json.Unmarshal([]byte(a.drover("status -o json", 0).Out), &s); err != nil {
		a.t.Fatal(err)
	}
	return s.Groups[0]
}

func TestARollbacksCauseIsShownWholeUntilTheGroupTakesAnotherChange(t *testing.T) {
	a := running(t, "", "rollout: {bake: 1m}")
	a.Kube.Deploy(sandboxtest.Workload{Name: "checkout", Replicas: 6})
	a.Run(5 * time.Minute)
	a.Images.PublishDefective(0, sandboxtest.Crashing("checkout"))
	bad := a.Images.Latest(family.AL2023, "x86_64").ID()
	a.drover("refresh", 0)
	same(t, a.RunUntil(time.Hour, func() bool { return a.rollbackCause() != "" }), true)

	cause := a.rollbackCause()
	if !regexp.MustCompile(`Deployment default/checkout.* pod default/checkout-.*CrashLoopBackOff.* node ip-`).MatchString(cause) {
		t.Errorf("%q lacks the workload, the pod, its state or the node", cause)
	}
	same(t, strings.Count(a.drover("status", 0).Out, cause), 1)
	same(t, a.groupStatus().Rollout.Rollback, cause)

	a.Run(20 * time.Minute)
	a.drover("status", 0, "rejected: "+bad, cause)
	a.drover("history web", 0, "rolling back: "+cause)
	after := a.groupStatus()
	same(t, after.Rollout == nil, true)
	same(t, after.Rejected.Cause, cause)

	good := a.release()
	same(t, a.RunUntil(time.Hour, func() bool { return a.runs(good) > 0 }), true)
	same(t, a.groupStatus().Rejected == nil, true)
}
