package stacks

import (
	"regexp"
	"strings"
)

// maxTemplateArguments is the longest list of them that is shown.
const maxTemplateArguments = 24

// verbatimPattern matches the parts of a C++ name whose brackets and blanks are no syntax.
const verbatimPattern = `^(\(anonymous namespace\)|\{[^}]*\}|operator(\(\)|[-<>=*]+| [\w\[\]]+)|\w+)`

// shortName gives a function as its author would: a C++ one without its result and parameters, and one
// of gfortran's as MODULE::NAME.
func shortName(function string) string {
	if module, name, found := strings.Cut(function, "_MOD_"); found && strings.HasPrefix(module, "__") {
		function = module[2:] + "::" + name
	}
	if !strings.ContainsAny(function, "(< ") {
		return function
	}
	verbatim := regexp.MustCompile(verbatimPattern)
	name, afterParameters := "", false
	for rest := function; rest != ""; {
		part := verbatim.FindString(rest)
		switch {
		case part != "":
			name += part
		case rest[0] == '(' || rest[0] == '<':
			switch part = bracketed(rest); {
			case part == "":
				return name + rest
			case rest[0] == '(':
				afterParameters = true
			case len(part) > maxTemplateArguments:
				name += "<...>"
			default:
				name += part
			}
		case rest[0] != ' ':
			part = rest[:1]
			name += part
		case afterParameters || strings.HasPrefix(rest, " (") && verbatim.FindString(rest[1:]) == "":
			return name
		default: // what came before was the result's type
			part, name = " ", ""
		}
		rest = rest[len(part):]
	}
	return name
}

// bracketed returns the text up to the bracket that closes its first, or "" if none does.
func bracketed(text string) string {
	depth := 0
	for end, letter := range text {
		switch letter {
		case '(', '<':
			depth++
		case ')', '>':
			if depth--; depth == 0 {
				return text[:end+1]
			}
		}
	}
	return ""
}
