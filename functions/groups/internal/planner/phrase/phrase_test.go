package phrase

import "testing"

func TestPhrases(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Count(1, "node"), "1 node"},
		{Count(0, "node"), "0 nodes"},
		{Some([]string{"a", "b", "c"}), "a, b, c"},
		{Some([]string{"a", "b", "c", "d"}), "a, b, c and 1 more"},
		{Because(""), ""},
		{Because("a CVE"), " (a CVE)"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
