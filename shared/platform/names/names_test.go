package names_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/platform/names"
)

func TestDeployedSpellingsStayAsTheyAre(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{names.Stack("prod"), "drover-prod"},
		{names.Table("prod"), "drover-prod"},
		{names.Function("prod", "catalog"), "drover-prod-catalog"},
		{names.Queue("prod", "dead"), "drover-prod-dead"},
		{names.AutoScalingGroup("prod", "web"), "prod-web"},
		{names.LaunchTemplate("prod", "web", "amd64"), "drover/prod/web/amd64"},
		{names.IAMPath("eu-west-1", "prod"), "/drover/eu-west-1/prod/"},
		{names.ProvenImages("prod"), "/drover/prod/proven/"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}

func TestLongNamesFitAndStayDistinct(t *testing.T) {
	cluster := strings.Repeat("c", 100)
	for limit, name := range map[int]func(last string) string{
		64:  func(last string) string { return names.Function(cluster, last) },
		80:  func(last string) string { return names.Queue(cluster, last) },
		128: func(last string) string { return names.LaunchTemplate(cluster, cluster, last) },
	} {
		if a, b := name("a"), name("b"); len(a) != limit || a == b {
			t.Errorf("got %q and %q, want two names of %d bytes", a, b, limit)
		}
	}
}

func TestAClusterWithAnUnderscoreGetsItsOwnValidStack(t *testing.T) {
	got := names.Stack("my_prod")
	if !regexp.MustCompile(`^[a-zA-Z][-a-zA-Z0-9]*$`).MatchString(got) || got == names.Stack("my-prod") {
		t.Errorf("got %q", got)
	}
}

func TestInstanceProfilesDifferByRegionAndByWhereTheHyphenFalls(t *testing.T) {
	profile := names.InstanceProfile("eu-west-1", "a-b", "c")
	if profile == names.InstanceProfile("us-east-1", "a-b", "c") || profile == names.InstanceProfile("eu-west-1", "a", "b-c") {
		t.Errorf("%q is shared", profile)
	}
}
