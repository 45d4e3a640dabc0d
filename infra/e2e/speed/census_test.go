//go:build e2e

package speed_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/infra/e2e/internal/bed"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
)

var mostPods = flag.Int("pods", 10_000, "how many pods BenchmarkCensus grows to, in steps of 10,000")

// BenchmarkCensus times the groups function in the middle of a drain, when each decision
// lists every pod, places those that must move and judges their workloads. The group has
// two nodes, and a budget keeps its drain from ending. The other Nodes are in no group.
func BenchmarkCensus(t *testing.B) {
	b := bed.New(t)
	k := b.StartKube()
	m := b.StartMoto()
	m.Table()
	manifests := []string{manifesttest.Cluster(""), manifesttest.Class(""), manifesttest.Group("web", "size: {min: 2, max: 2}\nrollout: {bake: 1s}")}
	cfg := m.Deploy(manifests...)
	bed.Get(m.Boot(cfg))(b)
	k.Deployment(bed.Pod("shop", ""), 4)
	k.Budget("shop", "shop", 0)
	m.Publish()
	b.Drover("refresh")
	b.Await(5*time.Minute, func() string {
		bed.Get(m.Boot(cfg))(b)
		if k.Requests(bed.User, "/eviction") == 0 {
			return "no drain has begun"
		}
		return ""
	})
	b.Lambda.Only("none")

	have := 0
	for pods := 0; pods <= *mostPods; pods += 10_000 {
		populate(b, have, pods/10)
		have = pods / 10
		var took []time.Duration
		var memory float64
		b.Await(5*time.Minute, func() string {
			if d, alone := timeOneCensus(b, manifests); alone {
				took = append(took, d)
				memory = max(memory, b.Lambda.PeakMB("groups"))
			}
			if len(took) < *runs {
				return fmt.Sprintf("only %d invocations read one census", len(took))
			}
			return ""
		})
		t.Run(fmt.Sprint(pods, "-pods"), func(t *testing.B) {
			t.Logf("each invocation: %v", took)
			t.ReportMetric(0, "ns/op")
			t.ReportMetric(median(took, time.Duration.Seconds), "s")
			t.ReportMetric(memory, "MB")
		})
	}
	wantNoFailure(b, "groups")
	if status := b.Drover("status"); !strings.Contains(status, "disruption budget default/shop") {
		t.Errorf("the drain is no longer under way:\n%s", status)
	}
}

// timeOneCensus invokes a new process. It reports false unless that listed the pods exactly
// once: one that renews a permit decides again, and one that finds the lease taken does not at all.
func timeOneCensus(b *bed.Bed, manifests []string) (time.Duration, bool) {
	listings := func() int {
		const everyPod = `"requestURI":"/api/v1/pods?fieldSelector=status.phase`
		return b.Kube.Requests(bed.User, everyPod)
	}
	// The function has asked to be woken, and would then compete with the invocation that is timed.
	b.Queues.Purge()
	b.Load(manifests...)
	before := listings()
	_, took, err := b.Lambda.Time("groups", bed.Event("aws.events", events.Scheduled{}))
	b.Must(err)
	b.Queues.Purge()
	return took, listings()-before == 1
}
