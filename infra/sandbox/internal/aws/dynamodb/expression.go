package dynamodb

import (
	"bytes"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// A condition is a parsed expression. An absent item is nil.
type condition func(Item) bool

// An operand is an attribute or a placeholder's value; nil when it is absent.
type operand func(Item) types.AttributeValue

// reserved holds those of DynamoDB's reserved words that an attribute of
// drover's could plausibly be called.
var reserved = strings.Fields(`action count data date format group hash item key lease name owner range
	size source state status time timestamp token ttl type until value write zone`)

var tokenPattern = regexp.MustCompile(`[#:]?\w+|<>|<=|>=|\S`)

// A parser reads the condition expressions of one request.
type parser struct {
	names  map[string]string
	values Item
	used   map[string]bool
	// equal holds the values that attributes are compared with by "=".
	equal  Item
	tokens []string
	err    error
}

// parse reads an expression, and refuses it as DynamoDB does when a
// placeholder is undefined or unused. It also returns the equalities, from
// which a query takes its partition.
func parse(expression *string, names map[string]string, values Item) (condition, Item, error) {
	p := &parser{names: names, values: values, used: map[string]bool{}, equal: Item{}}
	holds := condition(func(Item) bool { return true })
	if expression != nil {
		p.tokens = tokenPattern.FindAllString(*expression, -1)
		if holds = p.or(); len(p.tokens) > 0 {
			p.fail("Syntax error; token: %q", p.tokens[0])
		}
	}
	if values != nil && len(values) == 0 {
		p.fail("ExpressionAttributeValues must not be empty")
	}
	if len(p.used) < len(names)+len(values) {
		p.fail("A name or value was provided but is unused in expressions")
	}
	return holds, p.equal, p.err
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = invalid("Invalid expression: "+format, args...)
	}
}

func (p *parser) next() string {
	if len(p.tokens) == 0 {
		p.fail("Syntax error; token: <EOF>")
		return ""
	}
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	return token
}

func (p *parser) accept(token string) bool {
	if len(p.tokens) == 0 || !strings.EqualFold(p.tokens[0], token) {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail("Syntax error; expected %q", token)
	}
}

func (p *parser) or() condition {
	left := p.and()
	if !p.accept("OR") {
		return left
	}
	right := p.or()
	return func(i Item) bool { return left(i) || right(i) }
}

func (p *parser) and() condition {
	left := p.term()
	if !p.accept("AND") {
		return left
	}
	right := p.and()
	return func(i Item) bool { return left(i) && right(i) }
}

func (p *parser) term() condition {
	switch {
	case p.accept("NOT"):
		inner := p.term()
		return func(i Item) bool { return !inner(i) }
	case p.accept("("):
		defer p.expect(")")
		return p.or()
	case p.accept("attribute_exists"):
		args := p.arguments(1)
		return func(i Item) bool { return args[0](i) != nil }
	case p.accept("attribute_not_exists"):
		args := p.arguments(1)
		return func(i Item) bool { return args[0](i) == nil }
	case p.accept("begins_with"):
		args := p.arguments(2)
		return func(i Item) bool { return args[0](i) != nil && strings.HasPrefix(text(args[0](i)), text(args[1](i))) }
	}
	return p.comparison()
}

func (p *parser) arguments(n int) []operand {
	p.expect("(")
	args := make([]operand, n)
	for i := range args {
		if i > 0 {
			p.expect(",")
		}
		args[i], _ = p.operand()
	}
	p.expect(")")
	return args
}

func (p *parser) comparison() condition {
	left, attribute := p.operand()
	operator := p.next()
	right, _ := p.operand()
	if strings.EqualFold(operator, "BETWEEN") {
		p.expect("AND")
		most, _ := p.operand()
		return func(i Item) bool { return compare(left(i), ">=", right(i)) && compare(left(i), "<=", most(i)) }
	}
	if !slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, operator) {
		p.fail("Syntax error; token: %q", operator)
	}
	if operator == "=" {
		p.equal[attribute] = right(nil)
	}
	return func(i Item) bool { return compare(left(i), operator, right(i)) }
}

func (p *parser) operand() (value operand, attribute string) {
	token := p.next()
	switch {
	case strings.HasPrefix(token, ":"):
		if p.used[token] = true; p.values[token] == nil {
			p.fail("An attribute value used in expression is not defined; attribute value: %s", token)
		}
		return func(Item) types.AttributeValue { return p.values[token] }, ""
	case strings.HasPrefix(token, "#"):
		if p.used[token] = true; p.names[token] == "" {
			p.fail("An attribute name used in the document path is not defined; attribute name: %s", token)
		}
		token = p.names[token]
	case slices.Contains(reserved, strings.ToLower(token)):
		p.fail("Attribute name is a reserved keyword; reserved keyword: %s", token)
	}
	return func(i Item) types.AttributeValue { return i[token] }, token
}

// compare holds for values that are absent or differ in type only under "<>".
func compare(a types.AttributeValue, operator string, b types.AttributeValue) bool {
	sign, comparable := order(a, b)
	switch {
	case !comparable:
		return operator == "<>"
	case sign == 0:
		return strings.Contains(operator, "=")
	case sign < 0:
		return strings.Contains(operator, "<")
	}
	return strings.Contains(operator, ">")
}

func order(a, b types.AttributeValue) (sign int, comparable bool) {
	switch a := a.(type) {
	case *types.AttributeValueMemberS:
		if b, ok := b.(*types.AttributeValueMemberS); ok {
			return strings.Compare(a.Value, b.Value), true
		}
	case *types.AttributeValueMemberB:
		if b, ok := b.(*types.AttributeValueMemberB); ok {
			return bytes.Compare(a.Value, b.Value), true
		}
	case *types.AttributeValueMemberN:
		if x, y := number(a), number(b); x != nil && y != nil {
			return x.Cmp(y), true
		}
	}
	return 0, false
}

// number returns nil for anything but a number.
func number(v types.AttributeValue) *big.Rat {
	n, ok := v.(*types.AttributeValueMemberN)
	if !ok {
		return nil
	}
	parsed, _ := new(big.Rat).SetString(n.Value)
	return parsed
}

// text returns "" for anything but a string.
func text(v types.AttributeValue) string {
	if s, ok := v.(*types.AttributeValueMemberS); ok {
		return s.Value
	}
	return ""
}
