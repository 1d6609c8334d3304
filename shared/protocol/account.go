package protocol

// The bounds of an [Account].
const (
	MaxAgentSteps = 1000
	MaxStepText   = 1000 // bytes of a step's file, command or detail; a longer one is cut, and ends in "…"
)

// Account is what an agent said it did in one call. Tenon observed none of it, and no decision rests on it.
type Account struct {
	Steps []AgentStep `json:"steps"`
	// Omitted counts the steps left out between the first half of Steps and the second.
	Omitted int `json:"omitted,omitempty"`
}

// AgentStep is one use of a tool, which may have failed. Tool is the agent's own name for it.
type AgentStep struct {
	Tool    string `json:"tool"`
	File    string `json:"file,omitempty"`
	Command string `json:"command,omitempty"`
	// Detail is a pattern, an address or a description.
	Detail string `json:"detail,omitempty"`
}
