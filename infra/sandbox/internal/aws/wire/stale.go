package wire

import (
	"encoding/json"
	"time"
)

// A Replica answers eventually consistent reads. Its zero value is ready for use.
type Replica[T any] struct{ answers map[string]answer[T] }

// An answer is what a read returned, and when.
type answer[T any] struct {
	out T
	at  time.Time
}

// Read returns the answer to a question. A stale read gets what the same question
// got at most MaxLag ago, as if the replica has heard nothing since.
func (p *Replica[T]) Read(r *Request, question string, fresh T, clone func(T) T) T {
	if !r.Account.Remember {
		return fresh
	}
	if past, ok := p.answers[question]; ok && r.Time.Sub(past.at) <= r.Account.MaxLag {
		if r.Past = r.Stale; r.Past {
			return clone(past.out)
		}
		return fresh
	}
	if p.answers == nil {
		p.answers = map[string]answer[T]{}
	}
	p.answers[question] = answer[T]{clone(fresh), r.Time}
	return fresh
}

func (op *Operation) recall(r *Request, in, fresh any) any {
	if !r.Account.Remember || op.write || op.service.Consistent {
		return fresh
	}
	question, err := json.Marshal(in)
	if err != nil {
		return fresh
	}
	return op.replica.Read(r, string(question), fresh, Clone)
}
