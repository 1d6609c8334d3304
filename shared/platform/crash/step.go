package crash

import "errors"

var errInjected = errors.New("the step was made to fail")

// Step runs a write that gets an acknowledgement. It has the crash points NAME.before and NAME.after, and fails at
// NAME.lost without writing and at NAME.unacked after writing.
func Step(name string, write func() error) error {
	At(name + ".before")
	if Fails(name + ".lost") {
		return errInjected
	}
	if err := write(); err != nil {
		return err
	}
	At(name + ".after")
	if Fails(name + ".unacked") {
		return errInjected
	}
	return nil
}
