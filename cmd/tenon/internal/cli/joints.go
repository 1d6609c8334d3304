package cli

import "github.com/spf13/cobra"

func (a *app) jointsCommand() *cobra.Command { return nil }
