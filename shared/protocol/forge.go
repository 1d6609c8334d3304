package protocol

import (
	"net/url"
	"slices"
	"strings"
)

// MaxForges bounds the forges of a deployment.
const MaxForges = 100

// ForgeAPI is the API that a forge speaks.
type ForgeAPI string

// The APIs. Forgejo speaks Gitea's.
const (
	ForgeGitHub ForgeAPI = "github"
	ForgeGitLab ForgeAPI = "gitlab"
	ForgeGitea  ForgeAPI = "gitea"
)

// Forge is a registered site that hosts repositories, and the request of forge.add. Its token is never stored: KeyEnv
// names the variable that holds it.
type Forge struct {
	Name   string   `json:"name"`
	API    ForgeAPI `json:"api"`
	URL    string   `json:"url"`
	KeyEnv string   `json:"key_env"`
}

// ForgeAdded registers a forge, or replaces the one of that name.
type ForgeAdded struct {
	Base
	Forge
}

// ForgeList is the reply of forge.list.
type ForgeList struct {
	Forges []Forge `json:"forges"`
}

// Target is a repository at a forge, written FORGE:OWNER/REPO. At GitLab the owner may have subgroups.
type Target string

// Forge returns the name of the target's forge.
func (t Target) Forge() string {
	name, _, _ := strings.Cut(string(t), ":")
	return name
}

// Repo returns OWNER/REPO.
func (t Target) Repo() string {
	_, repo, _ := strings.Cut(string(t), ":")
	return repo
}

// PublishRequest asks that a completed task's branch be pushed, and its pull request opened or updated.
type PublishRequest struct {
	Task TaskID `json:"task"`
	// To defaults to where the task asks to be published, or last was.
	To Target `json:"to,omitempty"`
	// Into is the branch that the pull request goes into. It defaults to the task's base, if the forge has a branch of
	// that name, and else to the repository's default branch.
	Into string `json:"into,omitempty"`
	// Shell is a handle to the caller's environment, as in [TaskSpec], which may hold the token.
	Shell string `json:"shell,omitempty"`
}

// Publication is what a publish action is to do. Commit is the task's latest on Branch, which must still hold it.
type Publication struct {
	To     Target `json:"to"`
	Into   string `json:"into,omitempty"`
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	Shell  string `json:"shell,omitempty"`
}

// PullRequestState is where a pull request stands.
type PullRequestState string

// The states.
const (
	PullRequestOpen   PullRequestState = "open"
	PullRequestMerged PullRequestState = "merged"
	PullRequestClosed PullRequestState = "closed"
)

// PullRequest is a pull request as Tenon last saw it. Commit is where its Branch stood then.
type PullRequest struct {
	To     Target           `json:"to"`
	Number int64            `json:"number"`
	URL    string           `json:"url"`
	State  PullRequestState `json:"state"`
	Branch string           `json:"branch"`
	Into   string           `json:"into"`
	Commit string           `json:"commit"`
}

// Validate implements [Request].
func (r Forge) Validate() error {
	return validate(func(f *fields) {
		f.name(r.Name, "name")
		f.rule(slices.Contains([]ForgeAPI{ForgeGitHub, ForgeGitLab, ForgeGitea}, r.API), "api", "want github, gitlab or gitea, which also serves Forgejo")
		f.text(r.URL, "url", MaxPath)
		u, err := url.Parse(r.URL)
		usable := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
		f.rule(usable, "url", "want the forge's http or https address, such as https://github.com")
		f.rule(!usable || u.User == nil && u.RawQuery == "" && u.Fragment == "", "url",
			"must have no credentials or query, since it is recorded; name the token's variable in key_env")
		f.variable(r.KeyEnv, "key_env")
	})
}

// Validate implements [Request].
func (r PublishRequest) Validate() error {
	return validate(func(f *fields) {
		f.task(r.Task)
		if r.To != "" {
			f.target(string(r.To), "to")
		}
		f.rule(r.Into == "" || ValidBranch(r.Into), "into", "%.80q cannot name a branch; write one such as main", r.Into)
		f.text(r.Shell, "shell", MaxKey)
	})
}

var repoPath = lazyRegexp(`^\w[\w.-]*(/\.?[\w-][\w.-]*)+$`)

func (f *fields) target(value, field string) {
	t := Target(value)
	// The text is not repeated: it may be a URL with a token in it.
	f.rule(ValidName(t.Forge()) && len(value) <= MaxKey && repoPath().MatchString(t.Repo()) && !strings.HasSuffix(value, ".git"), field,
		"want FORGE:OWNER/REPO, such as work:acme/shop, with a name from tenon forge list and without .git")
}
