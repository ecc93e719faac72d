package partycli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/access"
)

// TokenCommand returns the command that prints the private token. Its example asks the program's server at a URL.
func TokenCommand(program, url string) *cobra.Command {
	var header bool
	var path bool
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print this user's private token for HTTP",
		Long: `Token prints the token that this user's servers ask for, unless they are given
another. It makes one if there is none yet.

Other users can read a command line, so pipe the token to curl as below. To
replace it, delete its file and send the servers SIGHUP.`,
		Example: fmt.Sprintf("  %s token --header | curl -H @- %s", program, url),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			token, file, err := privateToken(cmd)
			if err != nil {
				return err
			}
			line := string(token)
			if header {
				line = "Authorization: Bearer " + line
			}
			if path {
				line = file
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), line)
			return err
		},
	}
	cmd.Flags().BoolVar(&header, "header", false, "print the whole Authorization header")
	cmd.Flags().BoolVar(&path, "path", false, "print the name of the token's file instead")
	cmd.MarkFlagsMutuallyExclusive("header", "path")
	return cmd
}

// privateToken says so when it makes a token, since that is the sign of asking as another user than the server's.
func privateToken(cmd *cobra.Command) (token access.Token, file string, err error) {
	before, err := access.FindPrivateToken()
	if err != nil {
		return "", "", err
	}
	token, err = access.EnsurePrivateToken()
	if err != nil {
		return "", "", err
	}
	file, err = access.PrivateTokenPath()
	if err != nil {
		return "", "", err
	}
	if before == "" {
		cmd.PrintErrf("made a new token in %s; a server that is already running has another\n", file)
	}
	return token, file, nil
}
