package compose

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// A rule or a panel that names a series which does not exist shows nothing, and nobody is told.
func TestAlertsAndPanelsNameSeriesThatAreExported(t *testing.T) {
	response, err := http.Get(harness.Start(t).HTTP + "/metrics")
	harness.Must(t, err)
	metrics, err := io.ReadAll(response.Body)
	harness.Must(t, errors.Join(err, response.Body.Close()))

	selector := regexp.MustCompile(`(tenon_[a-z_]+)(?:\{(\w+="[^"]*")\})?`)
	for _, file := range []string{"prometheus/alerts.yml", "grafana/tenon.json"} {
		text, err := os.ReadFile(filepath.Join(harness.Root(t), "deploy", file))
		harness.Must(t, err)
		found := selector.FindAllStringSubmatch(strings.ReplaceAll(string(text), `\"`, `"`), -1)
		if len(found) == 0 {
			t.Errorf("%s names no series", file)
		}
		for _, s := range found {
			if !regexp.MustCompile(`(?m)^` + s[1] + `\b.*` + regexp.QuoteMeta(s[2])).Match(metrics) {
				t.Errorf("%s names %s, which is not exported", file, s[0])
			}
		}
	}
}
