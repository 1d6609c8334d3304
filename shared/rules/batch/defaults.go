package batch

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// WithDefaults returns the i-th task of a batch, with the batch's defaults.
func WithDefaults(b protocol.BatchSpec, i int) protocol.BatchTask {
	defaults, own := b.BatchTask, b.Tasks[i]
	defaults.Directive, defaults.Budget, defaults.Shell = "", nil, ""
	// The task that all come after does not come after itself.
	defaults.After = slices.DeleteFunc(slices.Clone(defaults.After), func(name string) bool { return name == keyOf(own, i) })
	return Over(defaults, own)
}

// Over returns own, with the defaults for what it leaves out. A field replaces its default, but the lists that can only
// hold a task back add to theirs, as does also_allow.
func Over(defaults, own protocol.BatchTask) (both protocol.BatchTask) {
	switch {
	case own.Supplied() || len(own.Command) > 0:
		defaults.Proposer, defaults.Command, defaults.Tries = protocol.Proposer{}, nil, 0
	case len(own.Agent) > 0 || own.Model != "":
		defaults.Patch, defaults.PatchBase64, defaults.Files, defaults.Command = "", nil, nil, nil
	}
	if len(own.Command) == 0 && len(defaults.Command) == 0 && own.Drive == "" && defaults.Drive == "" {
		defaults.Observe = ""
	}
	own.Checks = slices.Concat(defaults.Checks, own.Checks)
	own.Protect = slices.Concat(defaults.Protect, own.Protect)
	own.ProtectExisting = slices.Concat(defaults.ProtectExisting, own.ProtectExisting)
	own.AlsoAllow = slices.Concat(defaults.AlsoAllow, own.AlsoAllow)
	own.After = slices.Concat(own.After, defaults.After)
	// A patch need not be UTF-8, and so must not pass through JSON.
	patch := cmp.Or(own.Patch, defaults.Patch)
	own.Patch, defaults.Patch = "", ""

	fields := record.FieldsOf(defaults)
	maps.Copy(fields, record.FieldsOf(own))
	data, _ := json.Marshal(fields)
	_ = json.Unmarshal(data, &both) // each field was written from this type
	both.Patch = patch
	return both
}
