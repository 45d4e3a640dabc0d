// Package mimedoc reads and writes the multipart documents that cloud-init and
// nodeadm take as user data. Its errors never hold the document's text.
package mimedoc

import (
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"mime/quotedprintable"
	"net/textproto"
	"slices"
	"strings"
	"unicode"
)

// The transfer encodings that change a body.
const (
	Base64          = "base64"
	QuotedPrintable = "quoted-printable"
)

const (
	contentType      = "Content-Type"
	transferEncoding = "Content-Transfer-Encoding"
	encodedLineBytes = 76
)

// A Part is one part of a document. Its Body is still in its transfer encoding.
type Part struct {
	Header textproto.MIMEHeader
	Body   string
}

// Raw returns a part that holds body as it is.
func Raw(mediaType, body string) Part {
	return Part{Header: textproto.MIMEHeader{contentType: {mediaType}}, Body: body}
}

// Text returns a part from which cloud-init gets text back exactly. Unencoded,
// that holds only for ASCII without carriage returns.
func Text(mediaType, text string) Part {
	if ASCII(text) && !strings.ContainsAny(text, "\r\x00") {
		return Raw(mediaType+`; charset="us-ascii"`, text)
	}
	var body strings.Builder
	for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, []byte(text)), encodedLineBytes) {
		body.Write(line)
		body.WriteByte('\n')
	}
	part := Raw(mediaType+`; charset="utf-8"`, body.String())
	part.Header.Set(transferEncoding, Base64)
	return part
}

// ASCII reports whether text has only 7-bit characters.
func ASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// MediaType returns the part's type in lower case, without its parameters.
func (p Part) MediaType() string {
	mediaType, _, _ := mime.ParseMediaType(p.Header.Get(contentType))
	return cmp.Or(mediaType, "text/plain")
}

// Encoding returns the part's transfer encoding in lower case, if it states one.
func (p Part) Encoding() string { return strings.ToLower(p.Header.Get(transferEncoding)) }

// Content returns the body with its transfer encoding undone.
func (p Part) Content() (string, error) {
	var reader io.Reader
	switch p.Encoding() {
	case Base64:
		reader = base64.NewDecoder(base64.StdEncoding, strings.NewReader(p.Body))
	case QuotedPrintable:
		reader = quotedprintable.NewReader(strings.NewReader(p.Body))
	default:
		return p.Body, nil
	}
	content, err := io.ReadAll(reader)
	if err != nil {
		return "", errors.New("the body is not valid " + p.Encoding())
	}
	return string(content), nil
}

func (p Part) plainText() bool {
	mediaType := p.MediaType()
	return slices.Contains([]string{"", "7bit", "8bit"}, p.Encoding()) &&
		(strings.HasPrefix(mediaType, "text/") || mediaType == "application/node.eks.aws")
}
