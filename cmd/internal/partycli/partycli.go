// Package partycli holds the commands and flags that master and slave share.
package partycli

import (
	"crypto/x509"
	"fmt"
	"os"

	"github.com/libp2p/go-libp2p/gologshim"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/protocol"
)

// AboutOutput ends the help of master and of slave.
const AboutOutput = `Results go to stdout. Logs go to stderr, as text on a terminal and otherwise as
JSON. HUSHKNN_DEBUG=1 adds retries and libp2p's own log. The exit status is 0 or 1.`

// KeyCommands returns keygen and id.
func KeyCommands() []*cobra.Command {
	keygen := keyCommand("keygen", "Make a key and print its ID", protocol.CreateKey)
	keygen.Long = `Keygen writes a new key that only this user can read, and never overwrites a file.
The key stays on its machine. The ID that it prints is public, and goes in the
federation file.`
	return []*cobra.Command{keygen, keyCommand("id", "Print a key's ID", protocol.ReadKey)}
}

func keyCommand(name, short string, get func(path string) (*protocol.Key, error)) *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   name + " --key FILE",
		Short: short,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			key, err := get(path)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), key.ID())
			return err
		},
	}
	cmd.Flags().StringVar(&path, "key", "", "the key's `file`")
	command.Require(cmd, "key")
	return cmd
}

// Files names the two files that make a process a party to a federation.
type Files struct{ Federation, Key string }

// FileFlags adds --federation and --key to a command.
func FileFlags(cmd *cobra.Command) *Files {
	var f Files
	cmd.Flags().StringVar(&f.Federation, "federation", "", "the federation `file`, the same at every party")
	cmd.Flags().StringVar(&f.Key, "key", "", "this party's key `file`")
	return &f
}

// Read reads both files.
func (f *Files) Read() (*protocol.Federation, *protocol.Key, error) {
	federation, err := protocol.ReadFederation(f.Federation)
	if err != nil {
		return nil, nil, err
	}
	key, err := protocol.ReadKey(f.Key)
	return federation, key, err
}

// ReadAuthorities reads the file of a --ca flag. For no file it returns nil, which means the system's.
func ReadAuthorities(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	certificates, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}

func debugging() bool { return os.Getenv("HUSHKNN_DEBUG") != "" }

// Logger returns the command's log. With HUSHKNN_DEBUG set, it also shows
// retries, failed handshakes and libp2p's own log.
func Logger() zerolog.Logger {
	if debugging() {
		return cli.Logger().Level(zerolog.DebugLevel)
	}
	return cli.Logger()
}

func init() {
	log := zerolog.Nop() // libp2p reports even an orderly shutdown as an error
	if debugging() {
		log = Logger()
	}
	gologshim.SetDefaultHandler(zerolog.NewSlogHandler(log))
}
