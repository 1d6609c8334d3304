package web

import (
	"net/http"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

type directivesView struct {
	Roots []*node
	// Paged says that this is not the first page, and More where the next begins.
	Paged bool
	More  string
}

// A node is a directive in the tree.
type node struct {
	protocol.Directive
	Gauges    []gauge
	Revocable bool
	Children  []*node
}

// A gauge is one limit of a budget. Spent is the directive's own; Left may be less than the difference, since those
// beside it draw on the same pool.
type gauge struct {
	Name, Spent, Limit, Left string
	// Used is the part of the limit that is no longer there, from 0 to 1.
	Used float64
}

func directivesPage(s *session, r *http.Request, after protocol.Seq) (view, error) {
	head, err := headAfter(r.Context(), s.client, after)
	if err != nil {
		return view{}, err
	}
	request := protocol.DirectiveListRequest{After: r.URL.Query().Get("after")}
	var list protocol.DirectiveList
	if err := s.client.Do(r.Context(), protocol.VerbDirectiveList, request, &list); err != nil {
		return view{}, err
	}
	page := directivesView{Roots: treeOf(s.viewer, list.Directives), Paged: request.After != "", More: list.More}
	return view{Template: "directives", Title: "Directives", Head: head, Body: page}, nil
}

// treeOf hangs each directive under its parent. Those whose parent is not listed are the roots.
func treeOf(v viewer, directives []protocol.Directive) (roots []*node) {
	nodes := map[string]*node{}
	for _, d := range directives {
		nodes[d.Directive] = &node{Directive: d, Gauges: gaugesOf(d)}
	}
	for _, d := range directives {
		n, parent := nodes[d.Directive], nodes[d.Parent]
		n.Revocable = d.State == "active" && d.Parent != "" && (parent != nil || v.Operator || d.Holder != v.Name)
		if parent != nil {
			parent.Children = append(parent.Children, n)
		} else {
			roots = append(roots, n)
		}
	}
	return roots
}

func gaugesOf(d protocol.Directive) (gauges []gauge) {
	budget := d.Grant.Budget
	if budget == nil {
		return nil
	}
	whole := func(n float64) string { return display.Number(int(n)) }
	add := func(name string, limit, left *protocol.Amount, spent float64, write func(float64) string) {
		if limit == nil || *limit == protocol.Unlimited {
			return
		}
		most, rest := float64(*limit), max(0, float64(*limit)-spent)
		if left != nil && *left != protocol.Unlimited {
			rest = float64(*left)
		}
		g := gauge{Name: name, Spent: write(spent), Limit: write(most), Left: write(rest), Used: 1}
		if most > 0 {
			g.Used = 1 - rest/most
		}
		gauges = append(gauges, g)
	}
	add("tokens", budget.Tokens, d.Left.Tokens, float64(d.Spent.Tokens), whole)
	add("cost", budget.USD, d.Left.USD, d.Spent.USD, dollars)
	add("time", budget.Seconds, d.Left.Seconds, d.Spent.Seconds, display.Seconds)
	add("turns", budget.Turns, d.Left.Turns, float64(d.Spent.Turns), whole)
	return gauges
}

func revoke(s *session, r *http.Request) error {
	_, err := s.client.Revoke(r.Context(), r.PostFormValue("directive"), reasonOf(r))
	return err
}
