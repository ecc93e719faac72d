// Package optionnames says what the libraries' options are called on the command line and in the HTTP API.
//
// A library's errors and notes name no flags. They name an option by its Go identifier, such as Hints.Regress, and
// the commands replace it as they print. A test fails if a library's message has an identifier that is missing here.
package optionnames

import (
	"cmp"

	"github.com/hushknn/hushknn/internal/command"
)

// A spelling is what users call one option.
type spelling struct {
	flag      string // empty if command.TableFlags has it
	inSlave   string // the flag of the slave command, if that differs
	parameter string // in a request to the HTTP API, if a request can set it
}

var spellings = map[string]spelling{
	"Source.NoHeader":  {parameter: "the parameter no_header=true"},
	"Source.ID":        {parameter: "the id parameter"},
	"Source.Delimiter": {parameter: "the delimiter parameter"},
	"Source.Decimal":   {parameter: "the decimal parameter"},
	"Source.Dates":     {parameter: "the dates parameter"},
	"Source.Missing":   {parameter: "the missing parameter"},

	"Hints.Person":       {flag: "--person"},
	"Hints.NoPerson":     {flag: "--no-person"},
	"Hints.ScaleVectors": {flag: "--scale standard"},

	"PublishOptions.Standardize": {flag: "--scale standard"},
	"PublishOptions.Figures":     {flag: "--figures"},
	"PublishOptions.Classes":     {flag: "--class"},

	"Settings.Range": {flag: "--range"},
	"protocol.Blind": {flag: "--protocol blind"},

	"MasterOptions.Listen": {flag: "--listen"},
	"SlaveOptions.Listen":  {flag: "--listen"},
	"MasterOptions.Wait":   {flag: "--wait"},

	"SlaveOptions.State":   {flag: "--state"},
	"SlaveOptions.Budget":  {flag: "--budget"},
	"SlaveOptions.Dial":    {flag: "--dial"},
	"SlaveOptions.RootCAs": {flag: "--ca"},

	"Config.Store": {flag: "--store", inSlave: "--data"},
	"Config.Key":   {flag: "--key", inSlave: "--vault-key"},
	"Config.State": {flag: "--state", inSlave: "--vault-state"},

	"Config.Copy":   {flag: "--copy"},
	"Config.NoCopy": {flag: "--no-copy", inSlave: "--vault-no-copy"},

	// A message may also point to a function, which a command stands for.
	"vault.GenerateKey": {flag: "'vault keygen'"},
	"vault.Build":       {flag: "'vault build'"},
	"Vault.Replace":     {flag: "'vault add --replace'", parameter: "the parameter replace=true"},
	"Vault.Compact":     {flag: "'vault compact'"},
}

// ForProgram returns the options' names in master, slave or vault.
func ForProgram(program string) command.Names {
	names := command.TableFlags()
	for option, s := range spellings {
		names[option] = cmp.Or(s.flag, names[option])
		if program == "slave" && s.inSlave != "" {
			names[option] = s.inSlave
		}
	}
	return names
}

// ForHTTP returns the options' names in the HTTP API. An option that no request can set is an operator's to change,
// so it has the name of its flag.
func ForHTTP() command.Names {
	names := ForProgram("master")
	for option, s := range spellings {
		names[option] = cmp.Or(s.parameter, names[option])
	}
	return names
}
