package cli

import "github.com/spf13/cobra"

func (a *app) mcpCommand() *cobra.Command { return nil }
