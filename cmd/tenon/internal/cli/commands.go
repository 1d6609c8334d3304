package cli

import "github.com/spf13/cobra"

// A section is a heading of the help, with the commands under it.
type section struct {
	title    string
	commands []command
}

type command struct {
	name  string
	build func() *cobra.Command
}

func (a *app) sections() []section {
	return []section{
		{"A normal day", []command{
			{"run", a.runCommand}, {"inbox", a.inboxCommand}, {"diff", a.diffCommand}, {"accept", a.acceptCommand},
			{"revise", a.reviseCommand}, {"undo", a.undoCommand},
		}},
		{"A night's work", []command{
			{"batch", a.batchCommand}, {"report", a.reportCommand}, {"watch", a.watchCommand}, {"ui", a.uiCommand},
			{"publish", a.publishCommand},
		}},
		{"More on a task", []command{
			{"show", a.showCommand}, {"reject", a.rejectCommand}, {"cancel", a.cancelCommand}, {"retry", a.retryCommand},
			{"checkout", a.checkoutCommand}, {"amend", a.amendCommand}, {"reconcile", a.reconcileCommand},
		}},
		{"The record", []command{
			{"why", a.whyCommand}, {"log", a.logCommand}, {"receipt", a.receiptCommand}, {"verify", a.verifyCommand},
			{"key", a.keyCommand}, {"gc", a.gcCommand}, {"erase", a.eraseCommand}, {"export", a.exportCommand},
			{"audit", a.auditCommand}, {"restore", a.restoreCommand}, {"salvage", a.salvageCommand},
		}},
		{"Who may do what", []command{
			{"directive", a.directiveCommand}, {"actor", a.actorCommand}, {"workspace", a.workspaceCommand}, {"model", a.modelCommand},
			{"forge", a.forgeCommand}, {"worker", a.workerCommand},
		}},
		{"Setting up", []command{
			{"demo", a.demoCommand}, {"init", a.initCommand}, {"check", a.checkCommand}, {"trust", a.trustCommand},
			{"doctor", a.doctorCommand}, {"joints", a.jointsCommand}, {"up", a.upCommand}, {"down", a.downCommand},
			{"deploy", a.deployCommand}, {"mcp", a.mcpCommand},
		}},
	}
}

// addCommands gives root the command that args name, or else all of them. To build them all, with their flags,
// would take a twentieth of a quick command's time.
func addCommands(root *cobra.Command, sections []section, args []string) {
	if typed, found := typedCommand(root, sections, args); found {
		root.AddCommand(typed.build())
		return
	}
	for _, s := range sections {
		root.AddGroup(&cobra.Group{ID: s.title, Title: s.title + ":"})
		for _, c := range s.commands {
			cmd := c.build()
			cmd.GroupID = s.title
			root.AddCommand(cmd)
		}
	}
}

// typedCommand has cobra look among the bare names, since root's flags may come first.
func typedCommand(root *cobra.Command, sections []section, args []string) (command, bool) {
	finder, byName := new(cobra.Command), map[string]command{}
	finder.PersistentFlags().AddFlagSet(root.PersistentFlags())
	for _, s := range sections {
		for _, c := range s.commands {
			finder.AddCommand(&cobra.Command{Use: c.name})
			byName[c.name] = c
		}
	}
	found, _, _ := finder.Find(args) // an unknown word gives the finder itself
	typed, known := byName[found.Name()]
	return typed, known
}
