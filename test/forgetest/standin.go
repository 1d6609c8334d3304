// Package forgetest is a forge on loopback, for tests that publish.
package forgetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// Token is the only one that a stand-in takes.
const Token = "tok-3f9a1c77e5d24b68a0c1"

// Pull is a pull request, as a test sees it.
type Pull struct {
	Number             int
	Title, Body, State string
	Branch, Into       string
	Fork               bool

	head string
}

// StandIn is GitHub or GitLab as far as their API descriptions tell of the four requests that Tenon sends, with git's own
// server behind it. It holds one repository, acme/shop.
type StandIn struct {
	API    protocol.ForgeAPI
	Server *httptest.Server
	dir    string

	mu sync.Mutex
	// All may be touched only inside [StandIn.With].
	All   []*Pull
	asked []string
	// meddle may answer a request itself, or pass it on to serve. It reports whether it has done either.
	meddle func(w http.ResponseWriter, r *http.Request) bool
}

// PerPage is below what any client asks for, so that every listing is paged.
const PerPage = 2

// New starts a stand-in with an empty repository, until the test ends.
func New(t *testing.T, api protocol.ForgeAPI) *StandIn {
	f := &StandIn{API: api, dir: harness.TempDir(t)}
	f.Git("init", "-q", "--bare", "-b", "main")
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		f.asked = append(f.asked, r.Method+" "+r.URL.Path)
		meddle := f.meddle
		f.mu.Unlock()
		if meddle == nil || !meddle(w, r) {
			f.Serve(w, r)
		}
	}))
	t.Cleanup(f.Server.Close)
	return f
}

// Clone is where a colleague's git reaches the repository.
func (f *StandIn) Clone() string { return filepath.Join(f.dir, "acme/shop.git") }

// Git runs git in the repository, and returns what it prints, which after a failure is nothing.
func (f *StandIn) Git(args ...string) string {
	cmd := exec.Command("git", append([]string{"--git-dir", f.Clone()}, args...)...)
	if args[0] == "init" {
		cmd.Args = append(append([]string{"git"}, args...), f.Clone())
	}
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
	out, _ := cmd.Output()
	return strings.TrimSpace(string(out))
}

// With makes a change between two requests.
func (f *StandIn) With(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// Once has answer deal with the next request that has this method, and a path with this end.
func (f *StandIn) Once(method, suffix string, answer http.HandlerFunc) {
	var once sync.Once
	f.With(func() {
		f.meddle = func(w http.ResponseWriter, r *http.Request) (answered bool) {
			if r.Method == method && strings.HasSuffix(r.URL.Path, suffix) {
				once.Do(func() { answered = true })
			}
			if answered {
				answer(w, r)
			}
			return answered
		}
	})
}

// Always has answer deal with every request, or with nil, none.
func (f *StandIn) Always(answer http.HandlerFunc) {
	f.With(func() {
		f.meddle = func(w http.ResponseWriter, r *http.Request) bool {
			if answer != nil {
				answer(w, r)
			}
			return answer != nil
		}
	})
}

// Count returns how many requests have begun like this.
func (f *StandIn) Count(start string) (n int) {
	f.With(func() {
		for _, request := range f.asked {
			if strings.HasPrefix(request, start) {
				n++
			}
		}
	})
	return n
}

// Pulls returns the pull requests that do not come from a fork.
func (f *StandIn) Pulls() (own []Pull) {
	f.With(func() {
		for _, p := range f.All {
			if !p.Fork {
				own = append(own, *p)
			}
		}
	})
	return own
}

// ListPath is where pull requests are listed and opened.
func (f *StandIn) ListPath() string {
	if f.API == protocol.ForgeGitHub {
		return "/api/v3/repos/acme/shop/pulls"
	}
	return "/api/v4/projects/acme/shop/merge_requests"
}

// Serve answers a request as the forge would.
func (f *StandIn) Serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if strings.HasPrefix(r.URL.Path, "/acme/shop.git/") {
		f.serveGit(w, r, body)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	update := map[protocol.ForgeAPI]string{protocol.ForgeGitHub: "PATCH", protocol.ForgeGitLab: "PUT"}[f.API]
	number, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, f.ListPath()+"/"))
	var sent map[string]string
	_ = json.Unmarshal(body, &sent)
	switch request := r.Method + " " + r.URL.Path; {
	case r.Header.Get("Authorization") != "Bearer "+Token:
		reply(w, http.StatusUnauthorized, object{"message": "Bad credentials: " + r.Header.Get("Authorization")})
	case f.API == protocol.ForgeGitLab && !strings.Contains(r.URL.EscapedPath(), "/acme%2Fshop"):
		reply(w, http.StatusNotFound, object{"error": "404 Not Found"})
	case request == "GET "+filepath.Dir(f.ListPath()):
		reply(w, http.StatusOK, object{"id": 1, "default_branch": "main"})
	case request == "GET "+f.ListPath():
		f.list(w, r)
	case utf8.RuneCountInString(sent["body"]) > 65536, utf8.RuneCountInString(sent["title"]) > 255:
		reply(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"message": "is too long"}}})
	case request == "POST "+f.ListPath():
		f.open(w, Pull{Title: sent["title"], Body: sent["body"] + sent["description"], Branch: sent["head"] + sent["source_branch"], Into: sent["base"] + sent["target_branch"]})
	case r.Method == update && number > 0 && number <= len(f.All):
		p := f.All[number-1]
		p.Title, p.Body = sent["title"], sent["body"]+sent["description"]
		reply(w, http.StatusOK, f.shown(p))
	default:
		reply(w, http.StatusNotFound, object{"message": "Not Found"})
	}
}

func (f *StandIn) serveGit(w http.ResponseWriter, r *http.Request, body []byte) {
	if _, password, _ := r.BasicAuth(); password != Token {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	git, _ := exec.LookPath("git")
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	backend := cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{
		"GIT_PROJECT_ROOT=" + f.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=bot", "GIT_CONFIG_NOSYSTEM=1",
	}}
	backend.ServeHTTP(w, r)
}

func (f *StandIn) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	branch := strings.TrimPrefix(query.Get("head"), "acme:") + query.Get("source_branch")
	found := []object{}
	for _, p := range slices.Backward(f.All) {
		if p.Branch == branch && (p.State == "open" || query.Get("state") == "all") {
			found = append(found, f.shown(p))
		}
	}
	page, _ := strconv.Atoi(query.Get("page"))
	page = max(page, 1)
	if page*PerPage < len(found) {
		query.Set("page", strconv.Itoa(page+1))
		if f.API == protocol.ForgeGitHub {
			w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, f.Server.URL, r.URL.Path, query.Encode()))
		} else {
			w.Header().Set("X-Next-Page", query.Get("page"))
		}
	}
	reply(w, http.StatusOK, found[min((page-1)*PerPage, len(found)):min(page*PerPage, len(found))])
}

func (f *StandIn) open(w http.ResponseWriter, p Pull) {
	exists := slices.ContainsFunc(f.All, func(old *Pull) bool { return !old.Fork && old.State == "open" && old.Branch == p.Branch })
	switch {
	case exists && f.API == protocol.ForgeGitHub:
		reply(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"message": "A pull request already exists"}}})
	case exists:
		reply(w, http.StatusConflict, object{"message": []string{"Another open merge request already exists for this source branch"}})
	case f.Git("rev-parse", "-q", "--verify", "refs/heads/"+p.Branch) == "":
		reply(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed"})
	default:
		reply(w, http.StatusCreated, f.shown(f.Add(p)))
	}
}

// Add opens a pull request. Call it inside [StandIn.With].
func (f *StandIn) Add(p Pull) *Pull {
	p.Number, p.State = len(f.All)+1, "open"
	f.All = append(f.All, &p)
	return &p
}

// shown returns a pull request as the API gives it. Its head follows the branch only while it is open.
func (f *StandIn) shown(p *Pull) object {
	if p.State == "open" {
		p.head = f.Git("rev-parse", "-q", "--verify", "refs/heads/"+p.Branch)
	}
	source, url := 1, fmt.Sprintf("%s/acme/shop/pull/%d", f.Server.URL, p.Number)
	if p.Fork {
		source = 2
	}
	if f.API == protocol.ForgeGitLab {
		return object{
			"id": 1000 + p.Number, "iid": p.Number, "web_url": url, "state": strings.Replace(p.State, "open", "opened", 1), "title": p.Title, "description": p.Body,
			"sha": p.head, "source_branch": p.Branch, "target_branch": p.Into, "source_project_id": source, "target_project_id": 1,
		}
	}
	shown := object{
		"id": 1000 + p.Number, "number": p.Number, "html_url": url, "state": p.State, "title": p.Title, "body": p.Body,
		"head": object{"ref": p.Branch, "sha": p.head, "repo": object{"id": source}}, "base": object{"ref": p.Into, "repo": object{"id": 1}},
	}
	if p.State == "merged" {
		shown["state"], shown["merged_at"] = "closed", "2026-01-02T03:04:05Z"
	}
	return shown
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
