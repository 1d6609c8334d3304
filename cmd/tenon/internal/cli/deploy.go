package cli

import "github.com/spf13/cobra"

func (a *app) deployCommand() *cobra.Command { return nil }
