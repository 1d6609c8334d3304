package agents

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const maxToolName = 100

// toolInput holds the arguments that say what a tool was used on, under each name that an agent gives them.
type toolInput struct {
	Command                                       string
	FilePath                                      string `json:"file_path"`
	CamelPath                                     string `json:"filePath"`
	NotebookPath                                  string `json:"notebook_path"`
	DirPath                                       string `json:"dir_path"`
	Path, Pattern, URL, Query, Skill, Description string
	PatchText                                     string
}

// used notes a call of a tool, with its arguments as the agent printed them.
func (o *Output) used(tool string, arguments json.RawMessage) {
	var in toolInput
	decode(arguments, &in)
	step := protocol.AgentStep{Tool: tool, Command: in.Command}
	if in.Command == "" {
		step.File = cmp.Or(in.FilePath, in.CamelPath, in.NotebookPath, in.DirPath, in.Path)
		step.Detail = cmp.Or(in.Pattern, in.URL, in.Query, in.Skill, in.Description)
	}
	files := patchedFiles(in.PatchText)
	for _, file := range files {
		o.step(protocol.AgentStep{Tool: tool, File: file})
	}
	if len(files) == 0 {
		o.step(step)
	}
}

// patchedFiles reads the headings of a patch in the form that OpenAI's models write.
func patchedFiles(patch string) (files []string) {
	for line := range strings.Lines(patch) {
		if heading, file, found := strings.Cut(line, " File: "); found && strings.HasPrefix(heading, "*** ") {
			files = append(files, file)
		}
	}
	return files
}

// step shows a step, and adds it to the account. Of too many, the first half and the last half are kept.
func (o *Output) step(s protocol.AgentStep) {
	// Secrets go before the text is cut, so that no part of one is left.
	tidy := func(text string, limit int) string {
		return clip(strings.TrimSpace(o.Scrub(plain(o.Scrub(text)))), limit)
	}
	if relative, inStage := strings.CutPrefix(s.File, o.Dir+"/"); inStage && o.Dir != "" {
		s.File = relative
	}
	s = protocol.AgentStep{
		Tool: tidy(s.Tool, maxToolName), File: tidy(s.File, protocol.MaxStepText),
		Command: tidy(s.Command, protocol.MaxStepText), Detail: tidy(s.Detail, protocol.MaxStepText),
	}
	if s.Command != "" {
		o.show("$ " + firstLine(s.Command))
	} else {
		o.show(strings.ToLower(s.Tool) + " " + firstLine(cmp.Or(s.File, s.Detail)))
	}
	if a := &o.account; len(a.Steps) == protocol.MaxAgentSteps {
		const middle = protocol.MaxAgentSteps / 2
		a.Steps = slices.Delete(a.Steps, middle, middle+1)
		a.Omitted++
	}
	o.account.Steps = append(o.account.Steps, s)
}

// Account returns the steps that the agent said it took. Call it after [Output.Finish].
func (o *Output) Account() protocol.Account { return o.account }
