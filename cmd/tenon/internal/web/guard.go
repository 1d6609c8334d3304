package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// maxBody is far above the longest reason, even when each of its bytes is escaped.
const maxBody = 64 << 10

const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard refuses foreign hosts and cross-site requests, and forbids framing and caching.
func guard(hosts []string, next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(next, maxBody))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Frame-Options", "DENY")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		name := addressOf(r).Hostname()
		if !isLoopback(name) && !slices.ContainsFunc(hosts, func(host string) bool { return strings.EqualFold(host, name) }) {
			http.Error(w, "The review page does not answer to this host name. Use the link that tenon ui prints, "+
				"or serve the page with: tenon ui serve --host NAME", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func addressOf(r *http.Request) *url.URL { return &url.URL{Host: r.Host} }

func isLoopback(name string) bool {
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}
