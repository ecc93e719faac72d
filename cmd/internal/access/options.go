package access

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// Options are the flags that set a server's rules.
type Options struct {
	tokenFile string
	namedFile string
	open      bool
	certFile  string
	keyFile   string
	hosts     []string
}

// Flags adds those flags to a command.
func Flags(cmd *cobra.Command) *Options {
	var o Options
	flags := cmd.Flags()
	flags.StringVar(&o.tokenFile, "token-file", "",
		"a `file` with the token that HTTP clients must send (default: $"+TokenVariable+", or else this user's private token)")
	flags.StringVar(&o.namedFile, "tokens", "", "a `file` of further tokens, with names and daily quotas; 'token --add' writes it")
	flags.BoolVar(&o.open, "no-token", false, "admit every user of this machine without a token; on loopback only")
	flags.StringVar(&o.certFile, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&o.keyFile, "tls-key", "", "the certificate's private key, in a PEM `file`")
	flags.StringArrayVar(&o.hosts, "allow-host", nil, "a reverse proxy's host `name`, to accept in HTTP requests; repeatable")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.MarkFlagsMutuallyExclusive("token-file", "no-token")
	cmd.MarkFlagsMutuallyExclusive("tokens", "no-token")
	return &o
}

// Given reports whether any of the flags was.
func (o *Options) Given() bool {
	return o.tokenFile != "" || o.namedFile != "" || o.open || o.certFile != "" || len(o.hosts) > 0
}

// NamedFile returns the file of named tokens, if one was given.
func (o *Options) NamedFile() string { return o.namedFile }

// Rules reads the files that the flags name, for a server at an address. It makes the private token if the server
// needs that and there is none.
func (o *Options) Rules(address string) (Rules, error) {
	resolved, err := resolve(address)
	if err != nil {
		return Rules{}, err
	}
	rules := Rules{Open: o.open, Hosts: o.hosts}
	rules.Named, err = o.namedTokens()
	if err != nil {
		return Rules{}, err
	}
	rules.Certificate, err = o.certificate()
	if err != nil {
		return Rules{}, err
	}
	return o.withOwnToken(rules, resolved)
}

// Renew reads the files again for a gate. It takes up each whatever is wrong with the others, so that no fault stands in
// the way of a revocation. A bad certificate or a bad token of the server's own leaves the old one in force. Of the
// named tokens, only those on good lines of their file stay.
func (o *Options) Renew(gate *Gate) error {
	return errors.Join(o.renewNamedTokens(gate), o.renewCertificate(gate), o.renewOwnToken(gate))
}

func (o *Options) renewNamedTokens(gate *Gate) error {
	named, err := o.namedTokens()
	if err != nil {
		err = fmt.Errorf("%w; until that is mended, only the named tokens that could be read are admitted", err)
	}
	rules := *gate.rules.Load()
	rules.Named = named
	return errors.Join(err, gate.Renew(rules))
}

func (o *Options) renewCertificate(gate *Gate) error {
	certificate, err := o.certificate()
	if err != nil {
		return err
	}
	rules := *gate.rules.Load()
	rules.Certificate = certificate
	return gate.Renew(rules)
}

func (o *Options) renewOwnToken(gate *Gate) error {
	rules, err := o.withOwnToken(*gate.rules.Load(), gate.Address())
	if err != nil {
		return err
	}
	return gate.Renew(rules)
}

// namedTokens is [ReadNamedTokens] for the file of --tokens, and returns nil without that flag.
func (o *Options) namedTokens() (*NamedTokens, error) {
	if o.namedFile == "" {
		return nil, nil
	}
	named, err := ReadNamedTokens(o.namedFile)
	if err != nil {
		return named, fmt.Errorf("--tokens: %w", err)
	}
	return named, nil
}

// certificate returns nil without --tls-cert.
func (o *Options) certificate() (*tls.Certificate, error) {
	if o.certFile == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(o.certFile, o.keyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &certificate, nil
}

// withOwnToken returns the rules with the token that the server was given, or else with the private one.
func (o *Options) withOwnToken(rules Rules, address *net.TCPAddr) (Rules, error) {
	given, err := GivenToken(o.tokenFile)
	if err != nil {
		return Rules{}, err
	}
	if o.open && given != "" {
		return Rules{}, fmt.Errorf("--no-token is given, but %s is set; drop one of them", TokenVariable)
	}
	rules.Token = given
	rules.Private = false
	if err := rules.checkReach(address); err != nil {
		return Rules{}, err
	}
	// The private token is for this machine alone, so it is left out where named tokens let others in.
	if given != "" || !address.IP.IsLoopback() || len(o.hosts) > 0 {
		return rules, nil
	}
	rules.Token, err = o.privateToken()
	rules.Private = rules.Token != ""
	return rules, err
}

func (o *Options) privateToken() (Token, error) {
	if o.open {
		// An open server asks for no token, and so can do without. If its user has one, it still proves that it holds
		// it, so that the user's commands know the server for their own.
		token, _ := FindPrivateToken()
		return token, nil
	}
	token, err := ensurePrivateToken()
	if errors.Is(err, errNoHome) && o.namedFile != "" {
		return "", nil
	}
	if errors.Is(err, errNoHome) {
		return "", fmt.Errorf("%w, or give --token-file", err)
	}
	return token, err
}

// TokenSource says, for a log, where the token that clients must send comes from.
func (o *Options) TokenSource() string {
	switch {
	case o.open:
		return "none"
	case o.tokenFile != "":
		return o.tokenFile
	case strings.TrimSpace(os.Getenv(TokenVariable)) != "":
		return "$" + TokenVariable
	case o.namedFile != "":
		return o.namedFile
	}
	path, _ := privateTokenPath() // Rules reports a failure
	return path
}
