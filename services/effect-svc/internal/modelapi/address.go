package modelapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

const geminiVersion = "v1beta"

var (
	versioned = lazy.Regexp(`/v\d+((alpha|beta)\d*)?(/|$)`)
	// geminiID matches the ids that stay below /models in a URL.
	geminiID = lazy.Regexp(`^\w[\w.@-]*(/\w[\w.@-]*)*$`)
)

func unknownAPI(api protocol.API) error {
	return fmt.Errorf("%q is not an API; use openai, responses, anthropic or gemini", api)
}

// Route returns the path of api's model call, below its version. Gemini's goes on with the model's id and a method. It is
// empty for an unknown API.
func Route(api protocol.API) string {
	switch api {
	case protocol.APIOpenAI:
		return "/chat/completions"
	case protocol.APIResponses:
		return "/responses"
	case protocol.APIAnthropic:
		return "/messages"
	case protocol.APIGemini:
		return "/models"
	}
	return ""
}

// CallURL returns where to post a model call. It reads the base as the vendor's SDK does: OpenAI's adds only the route,
// and the others add a version too. A bare host, a base that ends in the version, and the whole URL also work.
func CallURL(api protocol.API, base string) (*url.URL, error) {
	urls, err := routeURLs(api, base, "")
	if err != nil {
		return nil, err
	}
	return urls[0], nil
}

// routeURLs returns the URL of [CallURL]. If the base may lack a /v1 that the server wants, a second URL has it.
func routeURLs(api protocol.API, base, version string) ([]*url.URL, error) {
	route := Route(api)
	if route == "" {
		return nil, unknownAPI(api)
	}
	u, err := url.Parse(base)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("the URL must start with http:// or https:// and name a host")
	}
	if u.User != nil {
		return nil, errors.New("the URL must not hold a user or a password; name the key's variable with --key-env")
	}
	prefix, whole := strings.CutSuffix(strings.TrimRight(u.Path, "/"), route)
	with := func(version string) *url.URL {
		return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: prefix + version + route, RawQuery: u.RawQuery}
	}
	last := prefix[max(strings.LastIndex(prefix, "/"), 0):]
	switch {
	case whole, last == "/v1", api == protocol.APIGemini && versioned().MatchString(last):
		return []*url.URL{with("")}, nil
	case api == protocol.APIGemini:
		return []*url.URL{with("/" + cmp.Or(version, geminiVersion))}, nil
	case api == protocol.APIAnthropic, prefix == "":
		return []*url.URL{with("/v1")}, nil
	case versioned().MatchString(prefix):
		return []*url.URL{with("")}, nil
	}
	return []*url.URL{with(""), with("/v1")}, nil
}

// urls returns where call may go, first choice first.
func (e Endpoint) urls(call Call) ([]*url.URL, error) {
	urls, err := routeURLs(e.API, e.URL, call.Version)
	if err != nil {
		return nil, err
	}
	for _, u := range urls {
		query := url.Values{}
		maps.Copy(query, call.Query)
		maps.Copy(query, u.Query())
		u.RawQuery = query.Encode()
		if e.API == protocol.APIGemini {
			id, err := GeminiID(call.ModelID)
			if err != nil {
				return nil, err
			}
			u.Path += "/" + id + ":" + call.Method
		}
	}
	return urls, nil
}

// GeminiID returns a model's id as it stands in a URL of Gemini's API.
func GeminiID(id string) (string, error) {
	id = strings.TrimPrefix(id, "models/")
	if len(id) > protocol.MaxKey || !geminiID().MatchString(id) {
		return "", fmt.Errorf("%.80q is not the id of a Gemini model; register one with --id", id)
	}
	return id, nil
}

// noRoute reports whether a server has no model at the URL: it says so, or answers with a web page.
func noRoute(resp *http.Response) bool {
	page := resp.StatusCode < http.StatusBadRequest && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html")
	return page || resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusMethodNotAllowed
}
