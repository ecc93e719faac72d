package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/cli"
	"github.com/hushknn/hushknn/internal/httpapi"
	"github.com/hushknn/hushknn/internal/partycli"
)

// remoteOptions are the flags of the commands that can use a running master.
type remoteOptions struct{ server, tokenFile, ca string }

func remoteFlags(cmd *cobra.Command, server string) *remoteOptions {
	var o remoteOptions
	flags := cmd.Flags()
	flags.StringVar(&o.server, "server", server, "ask the 'master serve' at this `URL`")
	flags.StringVar(&o.tokenFile, "token-file", "", "a `file` with that server's token (default: $"+tokenVariable+")")
	flags.StringVar(&o.ca, "ca", "", "a PEM `file` of the authorities to trust for that server")
	for _, local := range []string{"federation", "key", "listen"} {
		cmd.MarkFlagsMutuallyExclusive("server", local)
	}
	cmd.MarkFlagsRequiredTogether("federation", "key")
	return &o
}

// client returns a client that rides out an outage of up to wait.
func (o *remoteOptions) client(wait time.Duration) (*httpapi.Client, error) {
	token, err := readToken(o.tokenFile)
	if err != nil {
		return nil, err
	}
	authorities, err := partycli.ReadAuthorities(o.ca)
	if err != nil {
		return nil, err
	}
	return httpapi.NewClient(o.server, httpapi.ClientOptions{Token: token, RootCAs: authorities, Wait: wait, Log: cli.Logger()})
}

// tokenVariable may hold the token. No flag does, since other users can read a command line.
const tokenVariable = "HUSHKNN_TOKEN"

// readToken returns the token in a file or, if none is named, in the environment.
func readToken(path string) (string, error) {
	if path == "" {
		return strings.TrimSpace(os.Getenv(tokenVariable)), nil
	}
	text, err := os.ReadFile(path)
	token := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty; 'openssl rand -hex 32' makes a token", path)
	}
	return token, err
}
