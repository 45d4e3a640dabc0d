package desired

import (
	"strings"
	"testing"

	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/image/ami"
)

func TestACopyKeepsItsOwnersSystemAndProperties(t *testing.T) {
	var (
		al2    = ami.Series{System: family.AL2}
		al2023 = ami.Series{System: family.AL2023}
		rocket = ami.Series{System: family.Bottlerocket}
		fips   = ami.Series{System: family.Bottlerocket, FIPS: true}
		core   = ami.Series{System: family.Windows2022}
		full   = ami.Series{System: family.Windows2022, Edition: "Full"}
		older  = ami.Series{System: family.Windows2019}
	)
	for name, c := range map[string]struct {
		swap swap
		// want is part of the error, or empty for none.
		want string
	}{
		"the same system":                    {swap{owners: al2023, live: al2023, next: al2023}, ""},
		"another system":                     {swap{owners: al2, live: al2, next: al2023}, "are for AL2,"},
		"another version of Windows":         {swap{owners: older, live: older, next: core}, "are for Windows2019,"},
		"a move that was made before":        {swap{owners: older, live: core, next: core}, ""},
		"an owner who has migrated":          {swap{owners: al2023, live: al2, next: al2023}, ""},
		"an unnamed image with AL2's script": {swap{userData: family.AL2, next: al2023}, "in the form for AL2,"},
		"an unnamed image with a NodeConfig": {swap{userData: family.AL2023, next: al2023}, ""},
		"nothing known of the owner's":       {swap{next: al2023}, ""},
		"nothing known of the next":          {swap{owners: fips, live: fips}, ""},
		"FIPS is dropped":                    {swap{owners: fips, live: fips, next: rocket}, "lacks FIPS"},
		"FIPS is dropped from an old copy":   {swap{live: fips, next: rocket}, "lacks FIPS"},
		"FIPS is dropped by the owner":       {swap{owners: rocket, live: fips, next: rocket}, ""},
		"FIPS is gained":                     {swap{owners: rocket, live: rocket, next: fips}, ""},
		"the desktop is dropped":             {swap{owners: full, live: full, next: core}, "lacks the Full edition"},
	} {
		got := ""
		if err := c.swap.check("ami-1"); err != nil {
			got = err.Error()
		}
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
