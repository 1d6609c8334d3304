package joints

import "github.com/tenon-runtime/tenon/audit/internal/event"

// addsUp reports whether each part of a usage lies within its whole.
func addsUp(u event.Usage) bool {
	return u.CacheRead <= u.Input && u.CacheWrite <= u.Input-u.CacheRead && u.CacheWriteHour <= u.CacheWrite && u.Reasoning <= u.Output
}

// priced reports whether a cost is derived from these prices. A price of zero reads as none, but a cache price needs both.
func priced(p event.Prices) bool {
	cached := p.CacheReadPrice != nil || p.CacheWritePrice != nil || p.CacheWriteHourPrice != nil
	return cached || p.InputPrice > 0 && p.OutputPrice > 0
}

// costOf derives what a usage costs, in dollars.
func costOf(u event.Usage, p event.Prices) float64 {
	read, write, hour := p.InputPrice, p.InputPrice, p.InputPrice
	if p.CacheReadPrice != nil {
		read = *p.CacheReadPrice
	}
	if p.CacheWritePrice != nil {
		write = *p.CacheWritePrice
		hour = max(write, 2*p.InputPrice)
	}
	if p.CacheWriteHourPrice != nil {
		hour = *p.CacheWriteHourPrice
	}
	cost := float64(u.Input-u.CacheRead-u.CacheWrite) * p.InputPrice
	cost += float64(u.CacheRead) * read
	cost += float64(u.CacheWrite-u.CacheWriteHour) * write
	cost += float64(u.CacheWriteHour) * hour
	cost += float64(u.Output) * p.OutputPrice
	return cost / 1e6
}
