package display

import (
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Refusal writes why a request was not carried out, and what to type next.
func Refusal(p *Page, r protocol.Refusal) {
	lines := strings.Split(strings.TrimSpace(r.Message), "\n")
	p.Line(Status(r.Status), ": ", lines[0])
	for _, line := range lines[1:] {
		p.Line("  ", verbatim(Plain, line))
	}
	if len(r.Paths) > 0 && !strings.Contains(r.Message, r.Paths[len(r.Paths)-1]) {
		p.Line()
		p.Field("paths", List(r.Paths, len(r.Paths)))
	}
	p.Next(r.Next)
}
