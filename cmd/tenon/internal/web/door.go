package web

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	signInPath = "/sign-in"
	// Anyone who reaches the page can begin to sign in, so attempts are few and short.
	maxAttempts = 32
	attemptLife = 10 * time.Second
	// patience is how long a page waits for a Tenon that is away.
	patience = 5 * time.Second
)

// A knock is what the command line posts: first Key, then Attempt with the Signature of its nonce.
type knock struct {
	Key       string `json:"key,omitempty"`
	Attempt   string `json:"attempt,omitempty"`
	Signature []byte `json:"signature,omitempty"`
}

// An answer is the page's reply to a knock: first Attempt and Nonce, then the link's Token and its Actor.
type answer struct {
	Attempt string `json:"attempt,omitempty"`
	Nonce   string `json:"nonce,omitempty"`
	Token   string `json:"token,omitempty"`
	Actor   string `json:"actor,omitempty"`
}

// An attempt is a NATS connection that waits for its nonce to be signed.
type attempt struct {
	nonce, signature chan []byte
	// Once done is closed, there is a session or an error.
	done    chan struct{}
	session *session
	err     error
}

// The door signs viewers in.
type door struct {
	config   Config
	sessions *sessions

	mu       sync.Mutex
	attempts map[digest]*attempt
}

func newDoor(config Config, all *sessions) *door {
	return &door{config: config, sessions: all, attempts: map[digest]*attempt{}}
}

func (d *door) knock(w http.ResponseWriter, r *http.Request) {
	var k knock
	var reply answer
	err := json.NewDecoder(r.Body).Decode(&k)
	switch {
	case err == nil && k.Attempt != "":
		reply, err = d.finish(k)
	case err == nil && nkeys.IsValidPublicUserKey(k.Key):
		reply, err = d.begin(k.Key)
	default:
		err = failure{http.StatusBadRequest, "This is not a request to sign in. Run: tenon ui"}
	}
	if err != nil {
		f := failureOf(err)
		http.Error(w, f.Message, f.Code)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply) // a link that nobody received expires
}

func (d *door) begin(key string) (answer, error) {
	id := rand.Text()
	a := &attempt{nonce: make(chan []byte, 1), signature: make(chan []byte), done: make(chan struct{})}
	if !d.admit(id, a) {
		return answer{}, failure{http.StatusTooManyRequests, "Too many sign-ins are under way. Try again in ten seconds."}
	}
	go func() {
		a.session, a.err = d.connect(key, a)
		d.mu.Lock()
		delete(d.attempts, digestOf(id))
		d.mu.Unlock()
		close(a.done)
	}()
	select {
	case nonce := <-a.nonce:
		return answer{Attempt: id, Nonce: string(nonce)}, nil
	case <-a.done:
		return answer{}, a.err
	}
}

func (d *door) admit(id string, a *attempt) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.attempts) >= maxAttempts {
		return false
	}
	d.attempts[digestOf(id)] = a
	return true
}

func (d *door) finish(k knock) (answer, error) {
	d.mu.Lock()
	a := d.attempts[digestOf(k.Attempt)]
	d.mu.Unlock()
	if a != nil {
		select {
		case a.signature <- k.Signature:
			<-a.done
			if a.err != nil {
				return answer{}, a.err
			}
			return answer{Token: d.sessions.invite(a.session), Actor: a.session.Name}, nil
		case <-a.done:
		}
	}
	return answer{}, failure{http.StatusForbidden, "This sign-in took too long, or is over. Run tenon ui again."}
}

// connect opens the session's connection. Its nonce is signed once, so the session ends if it has to reconnect.
func (d *door) connect(key string, a *attempt) (*session, error) {
	s := &session{}
	s.ctx, s.end = context.WithCancel(d.sessions.ctx)
	ctx, cancel := context.WithTimeout(s.ctx, attemptLife)
	defer cancel()
	first := make(chan struct{}, 1)
	sign := func(nonce []byte) ([]byte, error) {
		select {
		case first <- struct{}{}:
			return a.await(ctx, nonce)
		default:
			s.end()
			return nil, errors.New("the page holds no key")
		}
	}
	var err error
	s.client, err = client.Connect(client.Config{URL: d.config.NATS, CAFile: d.config.CAFile, Key: key, Sign: sign, Patience: patience})
	var status protocol.LedgerStatus
	if err == nil {
		context.AfterFunc(s.ctx, s.client.Close)
		err = s.client.Do(ctx, protocol.VerbLedgerStatus, protocol.Empty{}, &status)
	}
	if err != nil {
		s.end()
		return nil, err
	}
	s.viewer = viewer{Name: status.Actor, Operator: status.Operator}
	return s, nil
}

func (a *attempt) await(ctx context.Context, nonce []byte) ([]byte, error) {
	a.nonce <- nonce
	select {
	case signature := <-a.signature:
		return signature, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// enter trades a link for a cookie. The proof goes in the fragment, from which the page's script takes it.
func (d *door) enter(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodHead {
		return // a link checker must not use the link up
	}
	s, cookie := d.sessions.redeem(r.URL.Query().Get("token"))
	if s == nil {
		showFailure(w, nil, failure{http.StatusUnauthorized, "This link has been used, or is more than five minutes old."})
		return
	}
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // loopback has no TLS
		Name: cookieName(r), Value: cookie, Path: "/", MaxAge: int(sessionLife.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || !isLoopback(addressOf(r).Hostname()),
	})
	http.Redirect(w, r, "/#proof="+s.proof, http.StatusSeeOther)
}
