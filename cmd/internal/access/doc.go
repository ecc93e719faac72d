// Package access decides who may use a command's HTTP server, and lets the same user's other commands in.
//
// A server takes its [Rules] from the flags in [Options], and listens through a [Gate]. Clients send
// "Authorization: Bearer TOKEN". The tokens that a server takes, and where it may listen, depend on its flags:
//
//	no flag                       the user's private token    loopback
//	--token-file, HUSHKNN_TOKEN   that token                  loopback, or with TLS any address
//	--tokens                      its named tokens too        loopback, or with TLS any address
//	--no-token                    none is needed              loopback
//
// Beside named tokens, the private one works unless the server listens beyond loopback or has --allow-host. The Host
// header must be loopback, the address dialled, a name in the certificate or one of --allow-host, and no browser may use
// the server from another origin. At most 4,096 connections are open; one more closes the quietest.
//
// # The private token
//
// A user has one, for all their servers. It is kept in hushknn/token under [os.UserConfigDir], and a
// file that other users can read is refused. The file of --token-file may have any mode, as a container's secrets need.
//
// # Another user on the port
//
// While a server is down, any user of the machine can listen on its port. So a [PrivateTransport] opens each connection
// with GET /healthz and a random Hushknn-Challenge header, and sends neither token nor query until the reply's
// Hushknn-Proof is right. That is the HMAC-SHA-256 under the token, in hex, of four lines with no final line end:
// "hushknn private token proof v1", the client's IP:PORT, the server's, and the challenge. Over HTTPS the certificate is
// the proof.
//
// No other token has this check. One that a person chose could be guessed from a proof, and a given token must work through
// tunnels and proxies, where the connection's ends differ. Browsers, curl and Prometheus make no check either. Where the
// machine's other users are not trusted, serve TLS on loopback too.
package access
