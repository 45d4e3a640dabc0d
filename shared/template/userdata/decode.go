package userdata

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nodedrover/drover/shared/template/userdata/internal/mimedoc"
)

// maxUnzippedBytes bounds what compressed user data may expand to.
const maxUnzippedBytes = 1 << 20

// Decode turns a launch template's user data, whoever wrote it, into text for
// a person to read and compare. It undoes base64 and gzip, in MIME parts too,
// and stands a size and a digest in for what is not text. The result is not
// fit to launch with, and may hold secrets.
func Decode(encoded string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return "", errors.New("user data is not base64")
	}
	text := readable(string(data))
	parts, _ := mimedoc.Parse(text) // Anything else is shown as it is.
	var shown strings.Builder
	for _, part := range parts {
		content, err := part.Content()
		if before, after, found := strings.Cut(text, "\n"+part.Body); found && err == nil && content != part.Body {
			shown.WriteString(before + "\n" + readable(content))
			text = after
		}
	}
	return shown.String() + text, nil
}

// readable lets no control sequence through to a terminal.
func readable(data string) string {
	text, err := gunzip(data)
	control := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\n\r", r) }
	if err != nil || !utf8.ValidString(text) || strings.ContainsFunc(text, control) {
		return fmt.Sprintf("(%d bytes that are not text, SHA-256 %x)\n", len(data), sha256.Sum256([]byte(data)))
	}
	return text
}

// gunzip returns data that is not compressed as it is.
func gunzip(data string) (string, error) {
	if !strings.HasPrefix(data, "\x1f\x8b") {
		return data, nil
	}
	reader, err := gzip.NewReader(strings.NewReader(data))
	if err != nil {
		return "", fmt.Errorf("decompress: %w", err)
	}
	text, err := io.ReadAll(io.LimitReader(reader, maxUnzippedBytes+1))
	if err != nil {
		return "", fmt.Errorf("decompress: %w", err)
	}
	if len(text) > maxUnzippedBytes {
		return "", fmt.Errorf("it expands to more than %d bytes", maxUnzippedBytes)
	}
	return string(text), nil
}
