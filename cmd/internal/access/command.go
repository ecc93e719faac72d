package access

import (
	"fmt"

	"github.com/spf13/cobra"
)

// TokenCommand returns the command that prints the private token. Its example asks the program's server at a URL.
func TokenCommand(program, url string) *cobra.Command {
	var header bool
	var path bool
	var named namedOptions
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print this user's private token for HTTP",
		Long: `Token prints the token that this user's servers ask for, unless they are given
another. It makes one if there is none yet.

Other users can read a command line, so pipe the token to curl as below. To
replace it, delete its file and send the servers SIGHUP.

With --add it makes a named token instead, adds it to a file for 'serve --tokens',
and prints it. To revoke one, delete its line and reload the server. A name is up
to 64 ASCII characters with no spaces. A file that other users can read is refused.

A federation's audit logs give the token's name. Its metrics are shown to a named
token only if the quota is 0, which suits Prometheus.`,
		Example: fmt.Sprintf(`  %[1]s token --header | curl -H @- %[2]s
  %[1]s token --tokens tokens.txt --add alice --quota 5000`, program, url),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var token Token
			var err error
			if cmd.Flags().Changed("add") {
				token, err = named.add()
			} else {
				token, err = privateToken(cmd)
			}
			if err != nil {
				return err
			}
			line := string(token)
			if header {
				line = "Authorization: Bearer " + line
			}
			if path {
				line, _ = privateTokenPath() // where the token has just been found
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), line)
			return err
		},
	}
	cmd.Flags().BoolVar(&header, "header", false, "print the whole Authorization header")
	cmd.Flags().BoolVar(&path, "path", false, "print the name of the token's file instead")
	cmd.MarkFlagsMutuallyExclusive("header", "path")
	cmd.Flags().StringVar(&named.name, "add", "", "make a token with this `name`")
	cmd.Flags().StringVar(&named.quota, "quota", "", "how many `queries` it may ask in a UTC day, or unlimited")
	cmd.Flags().StringVar(&named.file, "tokens", "", "the `file` to add it to")
	cmd.MarkFlagsRequiredTogether("add", "quota", "tokens")
	cmd.MarkFlagsMutuallyExclusive("add", "path")
	return cmd
}

// namedOptions are the flags that make a named token.
type namedOptions struct{ name, quota, file string }

func (o *namedOptions) add() (Token, error) {
	caller, err := parseCaller(o.name, o.quota)
	if err != nil {
		return "", err
	}
	return AddNamedToken(o.file, caller)
}

// privateToken says so when it makes a token, since that is the sign of asking as another user than the server's.
func privateToken(cmd *cobra.Command) (Token, error) {
	token, err := FindPrivateToken()
	if token != "" || err != nil {
		return token, err
	}
	token, err = ensurePrivateToken()
	if err != nil {
		return "", err
	}
	path, _ := privateTokenPath() // where the token has just been written
	cmd.PrintErrf("made a new token in %s; a server that is already running has another\n", path)
	return token, nil
}
