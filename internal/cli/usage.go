package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// emptyHasAMeaning is how a flag's help says that it may be empty.
const emptyHasAMeaning = "; empty "

// refuseEmpty keeps an unset shell variable from turning into a default, such as the user's current cluster.
func refuseEmpty(command *cobra.Command, args []string) error {
	blank := func(value string) bool { return strings.TrimSpace(value) == "" }
	var problems []error
	command.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if (len(values) == 0 || slices.ContainsFunc(values, blank)) && !strings.Contains(flag.Usage, emptyHasAMeaning) {
			problems = append(problems, fmt.Errorf("--%s is empty", flag.Name))
		}
	})
	if i := slices.Index(args, ""); i >= 0 {
		problems = append(problems, fmt.Errorf("argument %d is empty", i+1))
	}
	return errors.Join(problems...)
}

// inPlainWords keeps the workings of strconv out of the refusal of a number.
func inPlainWords(err error) string {
	invalid, ofFlag := errors.AsType[*pflag.InvalidValueError](err)
	number, ofNumber := errors.AsType[*strconv.NumError](err)
	if !ofFlag || !ofNumber {
		return err.Error()
	}
	wanted := "a whole number"
	switch {
	case errors.Is(number, strconv.ErrRange):
		wanted = "a smaller number"
	case number.Func == "ParseUint":
		wanted = "a whole number, 0 or more"
	case number.Func == "ParseFloat":
		wanted = "a number"
	case number.Func == "ParseBool":
		wanted = "true or false"
	}
	return fmt.Sprintf("--%s is %q; it must be %s", invalid.GetFlag().Name, invalid.GetValue(), wanted)
}

// addHelpCommand adds cobra's own, which would answer an unknown topic with status 0.
func addHelpCommand(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"}) // It has just been added.
	help.Example = "  evictcheck help run"
	help.Args = func(_ *cobra.Command, topic []string) error {
		if _, rest, err := root.Find(topic); err != nil || len(rest) > 0 || slices.Contains(topic, "") {
			return fmt.Errorf("there is no command %q", strings.Join(topic, " "))
		}
		return nil
	}
}
