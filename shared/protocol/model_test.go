package protocol_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func TestEachKindOfTokenHasItsPrice(t *testing.T) {
	// A million each of fresh input, reads, short writes, one-hour writes and output.
	used := protocol.Usage{Input: 4e6, CacheRead: 1e6, CacheWrite: 2e6, CacheWriteHour: 1e6, Output: 1e6, Reasoning: 5e5}
	for _, c := range []struct {
		read, write, hour *float64
		want              float64
	}{
		{nil, nil, nil, 3 + 3 + 3 + 3 + 15},
		{new(0.0), nil, nil, 3 + 0 + 3 + 3 + 15},
		{new(0.3), new(3.75), nil, 3 + 0.3 + 3.75 + 6 + 15},
		{new(0.3), new(7.0), nil, 3 + 0.3 + 7 + 7 + 15},
		{new(0.3), new(3.75), new(5.0), 3 + 0.3 + 3.75 + 5 + 15},
	} {
		m := protocol.Model{InputPrice: new(3.0), OutputPrice: new(15.0), CacheReadPrice: c.read, CacheWritePrice: c.write, CacheWriteHourPrice: c.hour}
		if got := m.Cost(used); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("got $%g, want $%g", got, c.want)
		}
	}
}

func TestBadPricesAndHeadersAreRefused(t *testing.T) {
	header := func(name, env string) *[]protocol.Header {
		return &[]protocol.Header{{Name: "X-One", Env: "ONE"}, {Name: name, Env: env}}
	}
	for want, m := range map[string]protocol.Model{
		"input and output prices": {CacheWritePrice: new(1.0)},
		"give their price":        {InputPrice: new(1.0), OutputPrice: new(1.0), CacheReadPrice: new(0.1)},
		"cache_write_price":       {InputPrice: new(1.0), OutputPrice: new(1.0), CacheWritePrice: new(math.NaN())},
		"given twice":             {Headers: header("x-one", "TWO")},
		"sets Host itself":        {Headers: header("Host", "TWO")},
		"name of a header":        {Headers: header("X-Two: hunter-2", "TWO")},
		"name of a variable":      {Headers: header("X-Two", "hunter-2")},
	} {
		m.Name, m.API, m.URL = "m", protocol.APIAnthropic, "http://localhost"
		if got := fmt.Sprint(m.Validate()); !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}
