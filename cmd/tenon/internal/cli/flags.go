package cli

import (
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
)

// checkFlags refuses a flag whose value would be lost in silence. It reads the command line again, since a parsed
// flag keeps only its last value.
func checkFlags(cmd *cobra.Command, args []string) error {
	if cmd.DisableFlagParsing {
		return nil
	}
	again := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	again.AddFlagSet(cmd.Flags())
	var complaint error
	earlier := map[*pflag.Flag]string{}
	_ = again.ParseAll(args, func(flag *pflag.Flag, value string) error { // it has been parsed once already
		if complaint == nil {
			complaint = checkValue(flag, value, earlier[flag])
		}
		earlier[flag] = value
		return nil
	})
	return complaint
}

func checkValue(flag *pflag.Flag, value, earlier string) error {
	_, isList := flag.Value.(pflag.SliceValue)
	count, _ := strconv.ParseInt(value, 0, 64)
	switch {
	case value == "":
		// An unset shell variable must not pass for a flag that was left out: --as "$BOT" would act as the operator.
		return failure.Invalid(flag.Name, "--%s was given nothing; give it a value, or leave it out", flag.Name)
	case !isList && earlier != "" && value != earlier:
		// The values are not repeated: a URL can hold a password.
		return failure.Invalid(flag.Name, "%s was given twice, and takes one value; keep one of them", spelt(flag))
	case flag.Value.Type() == "int" && count < 1:
		// Each such flag is a count, and a request takes zero for one that was left out.
		return failure.Invalid(flag.Name, "must be 1 or more")
	default:
		return nil
	}
}

func spelt(flag *pflag.Flag) string {
	if flag.Shorthand != "" {
		return "-" + flag.Shorthand + " (--" + flag.Name + ")"
	}
	return "--" + flag.Name
}
