package review

import (
	"bytes"
	"crypto/sha256"
	"iter"
	"regexp"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// KindSecret is the warning that a change adds what looks like a private key or a vendor's token.
const KindSecret = "secret"

// HasSecret reports whether one of some warnings is of that kind.
func HasSecret(warnings []protocol.Warning) bool {
	return slices.ContainsFunc(warnings, func(w protocol.Warning) bool { return w.Kind == KindSecret })
}

// A form is a fixed beginning, which is quick to search for, and what must follow it.
type form struct {
	prefix string
	rest   *regexp.Regexp
}

// tokenForms has only forms whose beginning and length leave little doubt. They were compared with the rules of
// gitleaks 8.30.1. Google's AIza keys are left out, since many are public by design.
var tokenForms = sync.OnceValue(func() (forms []form) {
	add := func(rest string, prefixes ...string) {
		pattern := regexp.MustCompile(`^(?:` + rest + `)`)
		for _, prefix := range prefixes {
			forms = append(forms, form{prefix, pattern})
		}
	}
	add(`[A-Z2-7]{16}`, "AKIA", "ASIA")                            // AWS
	add(`[A-Za-z0-9]{36}`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_") // GitHub
	add(`\w{82}`, "github_pat_")
	add(`[\w-]{20,300}`, "glpat-", "gldt-", "glrt-")                  // GitLab
	add(`[\w-]{93}AA`, "sk-ant-api03-", "sk-ant-admin01-")            // Anthropic
	add(`[\w-]{20,82}T3BlbkFJ[\w-]{20,74}`, "sk-")                    // OpenAI
	add(`\d{10,13}-\d{10,13}-[A-Za-z0-9-]{20,60}`, "xoxb-", "xoxp-")  // Slack
	add(`[A-Za-z0-9]{24,99}`, "sk_live_", "rk_live_")                 // Stripe
	add(`[A-Za-z0-9]{36}`, "npm_")                                    // npm
	add(`[\w-]{50,1000}`, "pypi-AgEIcHlwaS5vcmc")                     // PyPI
	add(`[A-Za-z]{34}`, "hf_")                                        // Hugging Face
	add(`[a-f0-9]{64}`, "dop_v1_", "doo_v1_")                         // DigitalOcean
	add(`[QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L]{58}`, "AGE-SECRET-KEY-1") // age
	return forms
})

const (
	// longestToken bounds what a form is matched against.
	longestToken = 1024
	// With fewer kinds of character than this, a token is a placeholder such as a row of x.
	fewestKinds = 8
)

// secrets yields what looks like a key or a token in some content.
func secrets(content []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at := range occurrences(content, keyBegins) {
			if key := privateKey(content[at+len(keyBegins):]); key != nil && !yield(key) {
				return
			}
		}
		for _, f := range tokenForms() {
			for at := range occurrences(content, f.prefix) {
				if token := f.token(content, at); token != nil && !yield(token) {
					return
				}
			}
		}
	}
}

func occurrences(content []byte, text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; from += len(text) {
			next := bytes.Index(content[from:], []byte(text))
			if from += next; next < 0 || !yield(from) {
				return
			}
		}
	}
}

// token returns the token that begins at a place, or nil. One that is part of a longer word is none.
func (f form) token(content []byte, at int) []byte {
	afterEscape := at > 1 && content[at-2] == '\\' // as in "…\nTOKEN"
	if at > 0 && inWord(content[at-1]) && !afterEscape {
		return nil
	}
	from := at + len(f.prefix)
	rest := f.rest.Find(content[from:min(from+longestToken, len(content))])
	end := from + len(rest)
	if rest == nil || end < len(content) && inWord(content[end]) || isPlaceholder(rest) {
		return nil
	}
	return content[at:end]
}

func inWord(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' }

func isPlaceholder(text []byte) bool {
	kinds := slices.Compact(slices.Sorted(slices.Values(text)))
	return len(kinds) < fewestKinds || bytes.Contains(bytes.ToUpper(text), []byte("EXAMPLE"))
}

const (
	keyBegins = "-----BEGIN "
	keyDashes = "-----"
)

var (
	keyLabel = lazy.Regexp(`^[A-Z0-9 ]{0,40}PRIVATE KEY( BLOCK)?$`)
	keyLine  = lazy.Regexp(`[A-Za-z0-9+/]{40}`)
)

// privateKey returns the body of the PEM or OpenPGP block whose label begins the text, if that is a private key's.
// The body may be indented, quoted or on one line, as it is in YAML, source code or JSON.
func privateKey(text []byte) []byte {
	label, text, _ := bytes.Cut(text, []byte(keyDashes))
	body, text, _ := bytes.Cut(text, []byte(keyDashes))
	if !keyLabel().Match(label) || !bytes.HasPrefix(text, []byte("END ")) {
		return nil
	}
	if line := keyLine().Find(body[:min(len(body), longestToken)]); line == nil || isPlaceholder(line) {
		return nil
	}
	// Other line ends or another indent make no other key.
	return slices.DeleteFunc(bytes.Clone(body), func(c byte) bool { return !inWord(c) })
}

// maxTracked bounds the secrets that are remembered. A file with a further one counts as adding it.
const maxTracked = 100_000

// SecretSearch finds the files in which a change adds a secret: one that none of its files held before.
// So moving a key, or editing the file around it, adds none. The zero value is ready to use.
type SecretSearch struct {
	added     map[[sha256.Size]byte][]string
	tracked   int
	untracked []string
}

// After takes a file's new content. Give it all of those first.
func (s *SecretSearch) After(path string, content []byte) {
	for secret := range secrets(content) {
		if s.tracked == maxTracked {
			s.untracked = append(s.untracked, path)
			return
		}
		if s.added == nil {
			s.added = map[[sha256.Size]byte][]string{}
		}
		sum := sha256.Sum256(secret)
		s.added[sum] = append(s.added[sum], path)
		s.tracked++
	}
}

// Suspects reports whether the old contents could still make a difference.
func (s *SecretSearch) Suspects() bool { return len(s.added) > 0 }

// Before takes a file's old content.
func (s *SecretSearch) Before(content []byte) {
	for secret := range secrets(content) {
		delete(s.added, sha256.Sum256(secret))
	}
}

// Warnings returns the one warning, or none. It names files, and nothing of what they hold.
func (s *SecretSearch) Warnings() []protocol.Warning {
	paths := slices.Clone(s.untracked)
	for _, holders := range s.added {
		paths = append(paths, holders...)
	}
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return []protocol.Warning{protocol.NewWarning(KindSecret, slices.Compact(paths))}
}
