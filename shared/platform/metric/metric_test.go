package metric_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/clock"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/metric"
)

func TestAValueIsOneLineInTheEmbeddedMetricFormat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got strings.Builder
		env := function.Env{Config: &config.Config{Cluster: config.Cluster{Name: "prod"}}, Clock: clock.Real{}, Metrics: &got}
		metric.Put(env, metric.BlockedDrains, 2)
		want := `{"BlockedDrains":2,"Cluster":"prod","_aws":{"Timestamp":946684800000,"CloudWatchMetrics":[` +
			`{"Namespace":"drover","Dimensions":[["Cluster"]],"Metrics":[{"Name":"BlockedDrains","Unit":"Count"}]}]}}` + "\n"
		if got.String() != want {
			t.Errorf("got %s\nwant %s", &got, want)
		}
	})
}
