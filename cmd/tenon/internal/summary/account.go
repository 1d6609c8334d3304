package summary

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Shown is a result as tenon show prints it in JSON.
type Shown struct {
	protocol.Result
	AgentAccount *protocol.Account `json:"agent_account,omitempty"`
}

// Account fetches the steps that a task's latest agent said it took. It returns nil if there are none.
func Account(ctx context.Context, c *client.Client, r protocol.Result) (account *protocol.Account, err error) {
	if r.Call == nil || r.Call.Account == "" {
		return nil, nil
	}
	blob, err := c.Blob(ctx, r.Task, r.Call.Account)
	if err == nil {
		err = json.Unmarshal(blob, &account)
	}
	if err != nil {
		return nil, fmt.Errorf("the agent's steps cannot be read: %w", err)
	}
	return account, nil
}
