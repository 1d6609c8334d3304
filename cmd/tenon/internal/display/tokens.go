package display

import (
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// ByKind lists the kinds of token that were used.
func ByKind(k protocol.TokenKinds) string {
	var parts []string
	add := func(count int64, kind string) {
		if count > 0 {
			parts = append(parts, Number(count)+" "+kind)
		}
	}
	add(k.Fresh, "fresh")
	add(k.CacheRead, "cache read")
	add(k.CacheWrite, "cache write")
	add(k.Output, "output")
	add(k.Reasoning, "reasoning")
	return strings.Join(parts, ", ")
}

// Usage words what one model attempt used.
func Usage(receipt protocol.ModelCompleted) string {
	u := receipt.Usage
	if u == nil {
		return "usage unknown"
	}
	text := Count(u.Input, "token") + " in, " + Number(u.Output) + " out"
	switch {
	case receipt.Estimated:
		return "an estimated " + text
	case u.CacheRead+u.CacheWrite+u.Reasoning > 0:
		return text + " (" + ByKind(u.ByKind()) + ")"
	}
	return text
}

func tokensField(p *Page, s protocol.Spend) {
	if kinds := ByKind(s.ByKind); kinds != "" {
		p.Field("tokens", kinds)
	}
}
