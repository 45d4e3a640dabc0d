package wire

import (
	"strconv"
	"strings"
)

// Paging says how an operation splits its answer.
type Paging struct {
	// Default is the page size when the caller gives none; zero is everything.
	Default int32
	// Min and Max bound the size that the caller may ask for.
	Min, Max int32
	// Invalid is the error code for a bad size or token.
	Invalid string
	// Sparse is set for a filtered read. By seed, its first page is then empty
	// but for a token.
	Sparse bool
}

// Page returns the part of items that a token and a size ask for, and the
// token for the rest. The items must come in the same order each time.
func Page[T any](r *Request, p Paging, items []T, token *string, size *int32) ([]T, *string, error) {
	limit := int(p.Default)
	if size != nil {
		if *size < max(p.Min, 1) || *size > p.Max {
			return nil, nil, Errorf(p.Invalid, "the page size must be from %d to %d", max(p.Min, 1), p.Max)
		}
		limit = int(*size)
	}
	next := func(offset int) *string { return new(r.Action + "@" + strconv.Itoa(offset)) }
	start := 0
	if token != nil && *token != "" {
		digits, ours := strings.CutPrefix(*token, r.Action+"@")
		offset, err := strconv.Atoi(digits)
		if !ours || err != nil || offset < 0 {
			return nil, nil, Errorf(p.Invalid, "the token %q is not valid", *token)
		}
		start = min(offset, len(items))
	} else if p.Sparse && limit > 0 && r.Account.Sim.Either("a filtered page can be empty") {
		return nil, next(0), nil
	}
	if limit == 0 || start+limit >= len(items) {
		return items[start:], nil, nil
	}
	return items[start : start+limit], next(start + limit), nil
}
