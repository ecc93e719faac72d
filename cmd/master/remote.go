package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/cmd/internal/httpapi"
	"github.com/hushknn/hushknn/cmd/internal/partycli"
)

// remoteOptions are the flags of the commands that can use a running master.
type remoteOptions struct {
	server    string
	tokenFile string
	noToken   bool
	ca        string
}

func remoteFlags(cmd *cobra.Command, server string) *remoteOptions {
	var o remoteOptions
	flags := cmd.Flags()
	flags.StringVar(&o.server, "server", server, "ask the 'master serve' or 'slave serve --http' at this `URL`")
	flags.StringVar(&o.tokenFile, "token-file", "",
		"a `file` with that server's token, which without TLS goes to whichever program listens there "+
			"(default: $"+access.TokenVariable+", or else on loopback this user's private token, once the server has proved that it holds it)")
	flags.BoolVar(&o.noToken, "no-token", false, "send no token, and trust whichever program listens there")
	flags.StringVar(&o.ca, "ca", "", "a PEM `file` of the authorities to trust for that server")
	for _, local := range []string{"federation", "key", "listen"} {
		cmd.MarkFlagsMutuallyExclusive("server", local)
	}
	cmd.MarkFlagsMutuallyExclusive("token-file", "no-token")
	cmd.MarkFlagsRequiredTogether("federation", "key")
	return &o
}

// client returns a client that rides out an outage of up to wait.
func (o *remoteOptions) client(wait time.Duration) (*httpapi.Client, error) {
	authorities, err := partycli.ReadAuthorities(o.ca)
	if err != nil {
		return nil, err
	}
	options := httpapi.ClientOptions{RootCAs: authorities, Wait: wait, Log: cli.Logger()}
	if !o.noToken {
		options.FindPrivateToken = access.FindPrivateToken
		options.Token, err = access.GivenToken(o.tokenFile)
		if err != nil {
			return nil, err
		}
	}
	return httpapi.NewClient(o.server, options)
}
