package main

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/packages"
)

// boundaries gives each ordering its mutation, and the function of
// switches.go.txt that stands in for it.
var boundaries = map[token.Token]struct {
	moved    token.Token
	function string
}{
	token.LSS: {token.LEQ, "_mutateLess"},
	token.LEQ: {token.LSS, "_mutateLessOrEqual"},
	token.GTR: {token.GEQ, "_mutateGreater"},
	token.GEQ: {token.GTR, "_mutateGreaterOrEqual"},
}

// An instrumenter puts the mutants of one file behind switches. It edits the
// text, not the tree, so that every line keeps its number. Each switch is
// written as a comparison, whose untyped result suits a named bool type too.
type instrumenter struct {
	pkg     *packages.Package
	source  []byte
	mutants []mutant
	edits   []edit
	closers map[ast.Node]string // the text that follows a wrapped expression
	covered map[ast.Expr]bool   // conditions and operands, which need no further negation
}

type edit struct {
	offset, removed int
	inserted        string
}

// instrument returns the file's instrumented text, and mutants with the file's own appended.
func instrument(pkg *packages.Package, file *ast.File, source []byte, mutants []mutant) ([]byte, []mutant) {
	in := instrumenter{
		pkg:     pkg,
		source:  source,
		mutants: mutants,
		closers: map[ast.Node]string{},
		covered: map[ast.Expr]bool{},
	}
	taglessCases := map[ast.Node]bool{}
	astutil.Apply(file, func(c *astutil.Cursor) bool {
		if s, ok := c.Node().(*ast.SwitchStmt); ok && s.Tag == nil {
			for _, clause := range s.Body.List {
				taglessCases[clause] = true
			}
		}
		e, ok := c.Node().(ast.Expr)
		if !ok {
			return true
		}
		// A switch would keep a constant from compiling where one is required.
		if pkg.TypesInfo.Types[e].Value != nil {
			return false
		}
		in.enter(e, c.Parent(), c.Name() == "Cond" || taglessCases[c.Parent()])
		return true
	}, func(c *astutil.Cursor) bool {
		in.leave(c.Node())
		return true
	})
	return in.edited(), in.mutants
}

func (in *instrumenter) enter(e ast.Expr, parent ast.Node, isCondition bool) {
	switch {
	case isCondition:
		in.negate(e)
	case isLogical(parent):
		in.drop(e, parent.(*ast.BinaryExpr))
	case in.isStandaloneTest(e):
		in.negate(e)
	}
	if b, ok := e.(*ast.BinaryExpr); ok && isOrdering(b) {
		moved := fmt.Sprintf("%s %s %s", in.text(b.X), boundaries[b.Op].moved, in.text(b.Y))
		id := in.add(b.OpPos, in.text(b), moved)
		in.wrap(b, fmt.Sprintf("(%s(%d, ", boundaries[b.Op].function, id), ") == 1)")
	}
}

func (in *instrumenter) leave(n ast.Node) {
	if b, ok := n.(*ast.BinaryExpr); ok && isOrdering(b) {
		in.edits = append(in.edits, edit{in.offset(b.OpPos), len(b.Op.String()), ","})
	}
	if closer, ok := in.closers[n]; ok {
		in.edits = append(in.edits, edit{in.offset(n.End()), 0, closer})
	}
}

// isStandaloneTest reports whether e is a comparison, && or || whose value is
// returned, assigned or passed on.
func (in *instrumenter) isStandaloneTest(e ast.Expr) bool {
	b, ok := e.(*ast.BinaryExpr)
	if !ok || in.covered[b] {
		return false
	}
	if isLogical(b) {
		// Negating would lose a named type that := or a type parameter infers from the operands.
		_, isPlainBool := in.pkg.TypesInfo.TypeOf(b).(*types.Basic)
		return isPlainBool
	}
	return isOrdering(b) || b.Op == token.EQL || b.Op == token.NEQ
}

func (in *instrumenter) negate(e ast.Expr) {
	in.cover(e)
	id := in.add(e.Pos(), in.text(e), "!("+in.text(e)+")")
	in.wrap(e, fmt.Sprintf("((_mutateOn(%d) == 1) != (", id), "))")
}

// drop lets an operand be skipped unevaluated, as if it were not written.
func (in *instrumenter) drop(operand ast.Expr, parent *ast.BinaryExpr) {
	in.cover(operand)
	// In a && b && c, the operands of the inner && are dropped one by one.
	if b, ok := operand.(*ast.BinaryExpr); ok && b.Op == parent.Op {
		return
	}
	if parent.Op == token.LAND {
		id := in.add(operand.Pos(), in.text(operand), "true")
		in.wrap(operand, fmt.Sprintf("(_mutateOn(%d) == 1 || (", id), "))")
		return
	}
	id := in.add(operand.Pos(), in.text(operand), "false")
	in.wrap(operand, fmt.Sprintf("(_mutateOn(%d) == 0 && (", id), "))")
}

func (in *instrumenter) cover(e ast.Expr) {
	e = ast.Unparen(e)
	in.covered[e] = true
	if not, ok := e.(*ast.UnaryExpr); ok && not.Op == token.NOT {
		in.cover(not.X)
	}
}

func (in *instrumenter) add(pos token.Pos, original, mutated string) (id int) {
	in.mutants = append(in.mutants, mutant{
		position: in.pkg.Fset.Position(pos),
		original: original,
		mutated:  mutated,
		outcome:  notReached,
	})
	return len(in.mutants) - 1
}

func (in *instrumenter) wrap(e ast.Expr, opener, closer string) {
	in.edits = append(in.edits, edit{in.offset(e.Pos()), 0, opener})
	in.closers[e] = closer + in.closers[e]
}

func (in *instrumenter) edited() []byte {
	// Edits at one offset were recorded in the order in which they nest.
	slices.SortStableFunc(in.edits, func(a, b edit) int { return cmp.Compare(a.offset, b.offset) })
	var out bytes.Buffer
	copied := 0
	for _, e := range in.edits {
		out.Write(in.source[copied:e.offset])
		out.WriteString(e.inserted)
		copied = e.offset + e.removed
	}
	out.Write(in.source[copied:])
	return out.Bytes()
}

func (in *instrumenter) offset(pos token.Pos) int {
	return in.pkg.Fset.Position(pos).Offset
}

// text returns an expression's source on one line.
func (in *instrumenter) text(e ast.Expr) string {
	source := in.source[in.offset(e.Pos()):in.offset(e.End())]
	return strings.Join(strings.Fields(string(source)), " ")
}

func isLogical(n ast.Node) bool {
	b, ok := n.(*ast.BinaryExpr)
	return ok && (b.Op == token.LAND || b.Op == token.LOR)
}

func isOrdering(b *ast.BinaryExpr) bool {
	_, ok := boundaries[b.Op]
	return ok
}
