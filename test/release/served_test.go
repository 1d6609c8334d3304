//go:build release

package release

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tenon-runtime/tenon/test/harness"
)

// bothStacks runs a test with a stack of the release and one of the present code.
func bothStacks(t *testing.T, test func(t *testing.T, r release, old, present *harness.Stack)) {
	t.Helper()
	eachRelease(t, func(t *testing.T, r release) {
		test(t, r, harness.Start(t, harness.Executable(r.binary(t, "cmd/tenon"))), harness.Start(t))
	})
}

func TestEveryVerbIsServed(t *testing.T) {
	bothStacks(t, func(t *testing.T, r release, old, present *harness.Stack) {
		wantKept(t, "verbs", verbs(t, r, old), verbs(t, r, present))
	})
}

// verbs sends an unknown field to each of the release's subjects. Only a verb that is served reads far enough to name it.
func verbs(t *testing.T, r release, s *harness.Stack) (found facts) {
	conn := s.Conn("owner")
	for _, schema := range glob(t, r.source(t), "docs", "schemas", "*.json") {
		subject := decode(t, readFile(t, schema)).(map[string]any)["title"].(string)
		reply, err := conn.Request(subject, []byte(`{"no_such_field":1}`), harness.Patience)
		if err != nil {
			t.Fatalf("%s: %v", subject, err)
		}
		if !strings.Contains(string(reply.Data), "no_such_field") {
			t.Errorf("%s did not read the request: %s", subject, reply.Data)
		}
		found = append(found, shape(subject+": ", decode(t, string(reply.Data)))...)
	}
	return found
}

func TestEveryMCPToolIsKept(t *testing.T) {
	bothStacks(t, func(t *testing.T, _ release, old, present *harness.Stack) {
		before, now := tools(t, old), tools(t, present)
		if len(before) == 0 {
			t.Error("the release lists no tool")
		}
		for name, was := range before {
			is, kept := now[name]
			if !kept {
				t.Errorf("the tool %s is gone", name)
				continue
			}
			wantInputKept(t, name, was.InputSchema, is.InputSchema)
			wantKept(t, name+"'s answer", allowed(name, was.OutputSchema), allowed(name, is.OutputSchema))
		}
	})
}

func tools(t *testing.T, s *harness.Stack) map[string]*mcp.Tool {
	transport := &mcp.CommandTransport{Command: s.Command(s.Workspace("shop", nil), "tenon", "mcp")}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	harness.Must(t, err)
	defer func() { _ = session.Close() }()
	byName := map[string]*mcp.Tool{}
	for tool, err := range session.Tools(t.Context(), nil) {
		harness.Must(t, err)
		byName[tool.Name] = tool
	}
	return byName
}

var (
	// handled is a route in Go source: its method, and its path or the constant that holds it.
	handled  = regexp.MustCompile(`\.Handle(?:Func)?\("([A-Z]+) ([^"]*)"(?: ?\+ ?(\w+))?`)
	wildcard = regexp.MustCompile(`\{\w+\}`)
	asset    = regexp.MustCompile(`/assets/[\w.-]+`)
)

type route struct{ method, path string }

func routes(t *testing.T, r release) (found []route) {
	var source strings.Builder
	for _, top := range []string{"cmd", "shared"} {
		for name, text := range harness.ReadFiles(t, filepath.Join(r.source(t), top)) {
			if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
				source.WriteString(text)
			}
		}
	}
	for _, match := range handled.FindAllStringSubmatch(source.String(), -1) {
		method, path, constant := match[1], match[2], match[3]
		if constant != "" {
			value := regexp.MustCompile(`\b` + constant + ` += "(.*)"`).FindStringSubmatch(source.String())
			if value == nil {
				t.Fatalf("found no value of %s in the release", constant)
			}
			path += value[1]
		}
		found = append(found, route{method, path})
	}
	return found
}

func TestEveryHTTPRouteIsServed(t *testing.T) {
	bothStacks(t, func(t *testing.T, r release, old, present *harness.Stack) {
		all := routes(t, r)
		wantKept(t, "routes", answers(t, old, all), answers(t, present, all))
	})
}

// answers lists how each route answers someone who has not signed in.
func answers(t *testing.T, s *harness.Stack, all []route) (found facts) {
	_, frontPage := fetch(t, http.MethodGet, s.HTTP)
	for _, route := range all {
		path := wildcard.ReplaceAllString(strings.TrimSuffix(route.path, "{$}"), "1")
		if asset.MatchString(path) {
			path = asset.FindString(frontPage) // their names are the page's own affair
		}
		status, _ := fetch(t, route.method, s.HTTP+path)
		if unknown, _ := fetch(t, route.method, s.HTTP+"/no-such-route"); status == unknown {
			t.Errorf("%s %s answers %d, as a route that does not exist", route.method, route.path, status)
		}
		found = append(found, fmt.Sprintf("%s %s answers %d", route.method, route.path, status))
	}
	return found
}

func fetch(t *testing.T, method, url string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	harness.Must(t, err)
	request.Header.Set("Origin", "http://"+request.Host)
	reply, err := http.DefaultClient.Do(request)
	harness.Must(t, err)
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	harness.Must(t, err)
	return reply.StatusCode, string(text)
}

// metrics lists the type of every metric, and each of Tenon's own series with its labels.
func metrics(t *testing.T, s *harness.Stack) (found facts) {
	_, page := fetch(t, http.MethodGet, s.HTTP+"/metrics")
	for line := range strings.Lines(page) {
		switch {
		case strings.HasPrefix(line, "# TYPE "):
			found = append(found, strings.TrimSpace(line))
		case strings.HasPrefix(line, "tenon_"):
			found = append(found, line[:strings.LastIndex(line, " ")])
		}
	}
	return found
}
