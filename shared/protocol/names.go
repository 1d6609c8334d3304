package protocol

import "strings"

// Seq is the position of an event in the ledger, from 1. Zero cites nothing.
type Seq uint64

// TaskID names a task, as in "t-7k2m9qxw".
type TaskID string

// Names that every deployment has.
const (
	// Operator is the actor who administers the deployment and holds RootDirective.
	Operator = "owner"
	// RootDirective allows everything.
	RootDirective = "root"
	// Auto, in a grant's accept list, stands for Policy.
	Auto = "auto"
	// Policy is the actor who approves a change when every check passes.
	Policy = "policy"
	// LocalHost is the worker host that a deployment starts with.
	LocalHost = "local"
	// Any, as the only entry of a list in an [Effective] grant, means that the list does not limit.
	Any = "*"
)

// ValidName reports whether name may stand in a subject or a server configuration.
func ValidName(name string) bool {
	const first = "abcdefghijklmnopqrstuvwxyz0123456789"
	return name != "" && len(name) <= MaxName && strings.IndexByte(first, name[0]) >= 0 &&
		strings.Trim(name, first+"_-") == ""
}

// reservedName keeps actors apart from the services and from the words that a grant gives a meaning.
func reservedName(name string) bool {
	return name == Auto || name == Policy || strings.Contains(name, "-svc")
}

// Containment is how strongly a command was confined.
type Containment string

// The levels of containment, strongest first.
const (
	ContainmentFull     Containment = "full"
	ContainmentLandlock Containment = "landlock"
	ContainmentNone     Containment = "none"
)

// API is the wire format of a model endpoint.
type API string

// The model APIs.
const (
	APIOpenAI    API = "openai"
	APIResponses API = "responses"
	APIAnthropic API = "anthropic"
	APIGemini    API = "gemini"
)
