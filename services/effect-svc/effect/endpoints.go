package effect

import (
	"cmp"
	"maps"
	"os"
	"slices"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/agents"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
)

// endpoints returns the models that the call may use, first choice first.
func (c *call) endpoints() ([]modelapi.Endpoint, error) {
	if name := c.asked.Proposer.Model; name != "" {
		e, err := c.named(name)
		return []modelapi.Endpoint{e}, err
	}
	var found []modelapi.Endpoint
	needed := c.choices.API
	if grant.Unlimited(c.Grant.Models) {
		var err error
		// A vendor's key and address must come from one environment, or a caller could have the worker's key sent anywhere.
		// A command that is not known to call a model is not held up by a variable that it may never need.
		if found, err = c.choices.Endpoints(); err != nil && needed != "" {
			return nil, protocol.Problemf(protocol.ReasonModelFailed, "%v", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.asked.Models)) {
		if e, err := modelapi.Resolve(c.asked.Models[name], c.key); err == nil && (!c.usersEndpoint() || !c.choices.Withholds(e.API)) {
			found = append(found, e)
		}
	}
	if c.Left.USD != nil {
		priced := slices.DeleteFunc(slices.Clone(found), func(e modelapi.Endpoint) bool { return !e.Priced() })
		found = append(priced, found...)
	}
	if i := slices.IndexFunc(found, func(e modelapi.Endpoint) bool { return e.API == needed }); i >= 0 {
		return found, c.priced(found[i].Model)
	}
	return found, nil
}

func (c *call) named(name string) (modelapi.Endpoint, error) {
	model, registered := c.asked.Models[name]
	if !registered {
		return modelapi.Endpoint{}, protocol.Problemf(protocol.ReasonModelFailed,
			"no model called %s is registered and granted; see tenon model list", name).At("model")
	}
	if needed := agents.API(c.asked.Proposer.Agent); needed != "" && needed != model.API {
		return modelapi.Endpoint{}, protocol.Problemf(protocol.ReasonModelFailed,
			"this agent speaks only the %s API, and the model %s speaks %s; name a model that was added with --api %[1]s", needed, name, model.API).At("model")
	}
	e, err := modelapi.Resolve(model, c.key)
	if err != nil {
		return e, protocol.Problemf(protocol.ReasonModelFailed, "%v", err).At("model")
	}
	return e, c.priced(model)
}

// key finds the key of a registered model. The operator fixed where that is sent, so the worker's own will do, or a reviewer's.
func (c *call) key(name string) string {
	lent, _ := c.Borrow(name)
	return cmp.Or(c.Getenv(name), os.Getenv(name), lent)
}

// priced refuses a model whose cost could not be held against a budget in dollars.
func (c *call) priced(model protocol.Model) error {
	if c.Left.USD == nil || model.Priced() {
		return nil
	}
	return protocol.Problemf(protocol.ReasonBudget, "a usd budget cannot be kept, because the price of the model %s is not known; "+
		"register it with its prices (see tenon model add --help), or budget tokens instead", model.Name).At("budget.usd")
}
