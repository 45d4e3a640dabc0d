package mimedoc

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Write joins parts into a document. It does not use multipart.Writer, whose
// lines end in CRLF.
func Write(parts []Part) string {
	boundary := boundaryFor(parts)
	var text strings.Builder
	text.WriteString("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"" + boundary + "\"\n\n")
	for _, part := range parts {
		text.WriteString("--" + boundary + "\n")
		for _, field := range slices.Sorted(maps.Keys(part.Header)) {
			for _, value := range part.Header[field] {
				text.WriteString(field + ": " + value + "\n")
			}
		}
		text.WriteString("\n" + part.Body + "\n")
	}
	text.WriteString("--" + boundary + "--\n")
	return text.String()
}

// boundaryFor returns "//" unless a line would be taken for its delimiter, and
// then a digest of the bodies, which they cannot contain.
func boundaryFor(parts []Part) string {
	const usual = "//"
	var bodies strings.Builder
	for _, part := range parts {
		bodies.WriteString("\n" + part.Body)
	}
	// Python's parser also starts a line after a lone carriage return.
	if all := bodies.String(); strings.Contains(all, "\n--"+usual) || strings.Contains(all, "\r--"+usual) {
		sum := sha256.Sum256([]byte(all))
		return fmt.Sprintf("drover-%x", sum[:16])
	}
	return usual
}
