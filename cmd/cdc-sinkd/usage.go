package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
)

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func refuseUnknownVerb(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	word := args[0]
	if verbs := root.SuggestionsFor(word); len(verbs) > 0 {
		return usagef("unknown verb %q; did you mean %s?", word, strings.Join(verbs, " or "))
	}
	switch {
	case word == "version":
		return usagef("unknown verb %q; did you mean --version?", word)
	case hasPipelineExtension(word):
		return usagef("the verb is missing; did you mean `cdc-sinkd run %s`?", word)
	default:
		return usagef("unknown verb %q", word)
	}
}

// showHelp replaces cobra's verb, which exits 0 when asked about a verb that does not exist.
func showHelp(help *cobra.Command, args []string) error {
	command, _, err := help.Root().Find(args)
	if len(args) > 0 && (err != nil || command == help.Root()) {
		return refuseUnknownVerb(help.Root(), args)
	}
	command.InitDefaultHelpFlag()
	return command.Help()
}

// argumentsOfUse demands the arguments that the command's Use line names. The last may be
// written NAME... for one or more, or [NAME...] for any number.
func argumentsOfUse(command *cobra.Command, args []string) error {
	names := strings.Fields(command.Use)[1:]
	switch {
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return usagef("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
	case len(args) > len(names) && !strings.Contains(command.Use, "..."):
		// The extra ones are not shown, since they may be the rest of a password.
		return usagef("too many arguments: %s takes only %s", command.Name(), strings.Join(names, " and "))
	}
	return nil
}

func explainFlagError(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return usageError{err}
	}
	// The rest of a word such as -psecret is not shown.
	typed, name := "--"+unknown.GetSpecifiedName(), unknown.GetSpecifiedName()
	if word := unknown.GetSpecifiedShortnames(); word != "" {
		typed, name = typed[1:], word
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if meant, ok := config.Suggest(name, names); ok {
		return usagef("unknown flag %s; did you mean --%s?", typed, meant)
	}
	return usagef("unknown flag %s; %s takes --%s", typed, command.Name(), strings.Join(names, ", --"))
}

// A choice is a flag that takes one of a few words.
type choice struct {
	value string
	words []string
}

func addChoice(command *cobra.Command, name, fallback, usage string, words ...string) *choice {
	c := &choice{value: fallback, words: words}
	command.Flags().Var(c, name, usage)
	return c
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.words, "|") }

func (c *choice) Set(word string) error {
	if word = strings.ToLower(word); !slices.Contains(c.words, word) {
		return errors.New("write one of " + strings.Join(c.words, ", "))
	}
	c.value = word
	return nil
}
