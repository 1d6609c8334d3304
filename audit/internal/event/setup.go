package event

// SetupStep is one step of a task's setup.
type SetupStep struct {
	Run     string   `json:"run"`
	Inputs  []string `json:"inputs"`
	Outputs []string `json:"outputs"`
	Net     []string `json:"net,omitempty"`
	Env     []string `json:"env,omitempty"`
}

// SetupRun is what one step came to, before a call or a check.
type SetupRun struct {
	Step    int     `json:"step"`
	Name    string  `json:"name"`
	Inputs  Hash    `json:"inputs"`
	Changed bool    `json:"changed"`
	Outcome string  `json:"outcome"`
	Exit    *int    `json:"exit"`
	Seconds float64 `json:"seconds"`
	Net     Traffic `json:"net"`
}
