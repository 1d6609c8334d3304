package cli

import "github.com/spf13/cobra"

func (a *app) exportCommand() *cobra.Command { return nil }
