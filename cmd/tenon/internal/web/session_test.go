package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func invited(all *sessions, actor string) (s *session, token string) {
	s = &session{viewer: viewer{Name: actor}}
	s.ctx, s.end = context.WithCancel(all.ctx)
	return s, all.invite(s)
}

func TestLinksAndSessionsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := newSessions(t.Context())
		unused, late := invited(all, "reviewer")
		used, prompt := invited(all, "reviewer")
		time.Sleep(linkLife - time.Second)
		_, cookie := all.redeem(prompt)
		r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		r.Header.Set("Cookie", cookieName(r)+"="+cookie)

		time.Sleep(sessionLife - time.Second)
		if s, _ := all.redeem(late); s != nil || unused.ctx.Err() == nil {
			t.Error("an old link still has its session")
		}
		if all.of(r) != used {
			t.Error("the session ended early")
		}
		time.Sleep(2 * time.Second)
		if all.of(r) != nil || len(all.links)+len(all.cookies)+len(all.byActor["reviewer"]) > 0 {
			t.Error("the session outlived its time")
		}
	})
}

func TestAnActorOnlyCrowdsOutItsOwnSessions(t *testing.T) {
	all := newSessions(t.Context())
	other, _ := invited(all, "reviewer")
	oldest, _ := invited(all, "bot")
	second, _ := invited(all, "bot")
	for range maxSessions - 1 {
		invited(all, "bot")
	}
	if oldest.ctx.Err() == nil || second.ctx.Err() != nil || other.ctx.Err() != nil {
		t.Errorf("ended: the oldest %v, the second %v, another actor's %v", oldest.ctx.Err(), second.ctx.Err(), other.ctx.Err())
	}
}
