package event

import (
	"encoding/json"
	"errors"
	"math"
	"time"
)

// Grant is what a directive or a task states for itself. A nil list is omitted; an empty one allows nothing.
type Grant struct {
	Allow      []string `json:"allow"`
	AlsoAllow  []string `json:"also_allow"`
	Workspaces []string `json:"workspaces"`
	Write      []string `json:"write"`
	Protect    []string `json:"protect"`
	Checks     []Check  `json:"checks"`
	Accept     []string `json:"accept"`
	Quorum     int      `json:"quorum"`
	Budget     Budget   `json:"budget"`
	Expires    string   `json:"expires"`
	Land       string   `json:"land"`
	Models     []string `json:"models"`
	Read       []string `json:"read"`
	Deps       []string `json:"deps"`
	Env        []string `json:"env"`
}

// Effective is a grant resolved through its whole chain.
type Effective struct {
	Allow      []string   `json:"allow"`
	Workspaces []string   `json:"workspaces"`
	Write      [][]string `json:"write"`
	Protect    []string   `json:"protect"`
	Checks     []Required `json:"checks"`
	Accept     []string   `json:"accept"`
	Quorum     int        `json:"quorum"`
	Budget     Budget     `json:"budget"`
	Expires    *time.Time `json:"expires"`
	Land       string     `json:"land"`
	Models     []string   `json:"models"`
	Read       []string   `json:"read"`
	Deps       []string   `json:"deps"`
	Env        []string   `json:"env"`
}

// Check is one criterion.
type Check struct {
	Name        string   `json:"name"`
	Run         string   `json:"run"`
	Timeout     string   `json:"timeout"`
	Exit        *ExitMap `json:"exit"`
	File        string   `json:"file"`
	Contains    string   `json:"contains"`
	Lacks       string   `json:"lacks"`
	FailsBefore bool     `json:"fails_before"`
}

// ExitMap declares what a command's exit codes mean.
type ExitMap struct {
	Pass         []int `json:"pass"`
	Fail         []int `json:"fail"`
	Inconclusive []int `json:"inconclusive"`
}

// Required is a check with who required it. Directive is empty for a task's own.
type Required struct {
	Check
	By        string `json:"by"`
	Directive string `json:"directive"`
}

// Budget holds a limit for each resource.
type Budget struct {
	Tokens  Limit `json:"tokens"`
	USD     Limit `json:"usd"`
	Seconds Limit `json:"seconds"`
	Turns   Limit `json:"turns"`
}

// Limit is one amount in a budget. The zero Limit is not stated.
type Limit struct {
	Stated bool
	amount float64
}

// Amount returns the limit, which is infinite if it is not stated or is "unlimited".
func (l Limit) Amount() float64 {
	if !l.Stated {
		return math.Inf(1)
	}
	return l.amount
}

// UnmarshalJSON implements [json.Unmarshaler].
func (l *Limit) UnmarshalJSON(data []byte) error {
	if l.Stated = string(data) != "null"; string(data) == `"unlimited"` {
		l.amount = math.Inf(1)
	} else if json.Unmarshal(data, &l.amount) != nil || l.amount < 0 {
		return errors.New("a limit in a budget is neither a number from zero up nor unlimited")
	}
	return nil
}
