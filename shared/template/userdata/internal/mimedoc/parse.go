package mimedoc

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"regexp"
	"strings"
)

const space = " \t\r\n"

var (
	start         = regexp.MustCompile(`(?i)^[` + space + `]*(?:MIME-Version|Content-Type):`)
	validBoundary = regexp.MustCompile(`^[ -~]*[!-~]$`)
	validField    = regexp.MustCompile(`^[!-~]+$`)
)

// Starts reports whether text begins as a MIME document does.
func Starts(text string) bool { return start.MatchString(text) }

// Parse returns the parts of a multipart document. Plain text parts get LF
// line ends; every other body is kept as it is.
func Parse(text string) ([]Part, error) {
	boundary, body, err := open(text)
	if err != nil {
		return nil, err
	}
	body, err = tidyDelimiters(body, boundary)
	if err != nil {
		return nil, err
	}
	var parts []Part
	reader := multipart.NewReader(strings.NewReader(body), boundary)
	for {
		// NextPart would decode quoted-printable, and drop the header that says so.
		raw, err := reader.NextRawPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF means that the document was cut short.
			return parts, nil
		}
		if err != nil {
			return nil, fmt.Errorf("part %d must start with a delimiter line, headers and an empty line", len(parts)+1)
		}
		part, err := read(raw)
		if err != nil {
			return nil, fmt.Errorf("part %d: %w", len(parts)+1, err)
		}
		parts = append(parts, part)
	}
}

func open(text string) (boundary, body string, err error) {
	message, err := mail.ReadMessage(strings.NewReader(strings.TrimLeft(text, space)))
	if err != nil {
		return "", "", errors.New("its headers are malformed, or no empty line follows them")
	}
	mediaType, parameters, err := mime.ParseMediaType(message.Header.Get(contentType))
	if err != nil {
		return "", "", errors.New("its Content-Type is missing or malformed (a boundary such as // needs double quotes)")
	}
	if !strings.HasPrefix(mediaType, "multipart/") {
		return "", "", errors.New("its Content-Type must be multipart")
	}
	boundary = parameters["boundary"]
	if !validBoundary.MatchString(boundary) {
		return "", "", errors.New("its Content-Type needs a boundary of printable ASCII")
	}
	rest, err := io.ReadAll(message.Body)
	return boundary, string(rest), err
}

// tidyDelimiters gives every delimiter LF line ends, as the reader copes with
// only one kind, and closes a last one that lacks its "--".
func tidyDelimiters(body, boundary string) (string, error) {
	delimiter := "\n--" + boundary
	line := regexp.MustCompile(`(?m)\r?(` + regexp.QuoteMeta(delimiter) + `(?:--)?)[ \t]*\r?$`)
	body = strings.TrimRight(line.ReplaceAllString("\n"+body, "$1"), space)
	closing := delimiter + "--\n"
	if strings.HasSuffix(body, delimiter) {
		body += "--"
	}
	switch _, after, closed := strings.Cut(body+"\n", closing); {
	case !closed:
		return "", errors.New("it does not end with a delimiter line that matches its boundary")
	case strings.Contains("\n"+after, delimiter):
		return "", errors.New("a part follows the closing delimiter, where no node would read it")
	}
	return body + "\n", nil
}

func read(raw *multipart.Part) (Part, error) {
	body, err := io.ReadAll(raw)
	if err != nil {
		return Part{}, errors.New("no delimiter ends it")
	}
	part := Part{Header: raw.Header, Body: string(body)}
	for field := range part.Header {
		if !validField.MatchString(field) {
			return Part{}, errors.New("a header is malformed, or no empty line follows the headers")
		}
	}
	// nodeadm gives up on the whole document over one such header, whatever the part.
	if value := part.Header.Get(contentType); value != "" {
		if _, _, err := mime.ParseMediaType(value); err != nil {
			return Part{}, errors.New("its Content-Type is malformed")
		}
	}
	if part.plainText() {
		part.Body = strings.ReplaceAll(part.Body, "\r\n", "\n")
	}
	return part, nil
}
