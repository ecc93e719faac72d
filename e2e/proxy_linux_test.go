package e2e

import (
	"strings"
	"testing"
	"time"
)

// The slaves' lan has no name server and no way out but tinyproxy:
//
//	slaves - inside - tinyproxy - outside - nginx:443 - loopback - master
func TestLabBehindNginxAndTinyproxy(t *testing.T) {
	suite(t, "proxy", "nginx", "tinyproxy", "openssl", "unshare")
	const name = "knn.example.org"
	f := newFederation(t, "north", "south", "west")
	outside := newLAN(t, 0)
	inside := newLAN(t, 1)
	server := newNamespace(t)
	gateway := newNamespace(t)
	office := newNamespace(t)
	uplink := outside.connect(server)
	proxy := inside.connect(gateway).address + ":8888"
	outside.connect(gateway)
	inside.connect(office)

	certify := func(file, subject string, flags ...string) {
		run(t, "openssl", append([]string{"req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
			"-subj", "/CN=" + subject, "-keyout", f.path(file + ".key"), "-out", f.path(file + ".pem")}, flags...)...)
	}
	certify("ca", "consortium")
	certify("tls", name, "-CA", f.path("ca.pem"), "-CAkey", f.path("ca.key"),
		"-addext", "subjectAltName=DNS:"+name, "-addext", "basicConstraints=CA:FALSE")

	site := strings.ReplaceAll(readFile(t, "../deploy/nginx.conf"), "/etc/ssl/hushknn", f.dir)
	nginxConf := writeFile(t, f.path("nginx.conf"), "daemon off; master_process off; pid nginx.pid; events {} http { access_log off;\n"+site+"}")
	startNginx := func() *process {
		return startProcess(t, server, "nginx", nil, "nginx", "-e", "stderr", "-p", f.dir, "-c", nginxConf)
	}
	nginx := startNginx()
	startProcess(t, gateway, "tinyproxy", nil, "unshare", "--mount", "sh", "-c", `mount --bind "$0" /etc/hosts && exec tinyproxy -d -c "$1"`,
		writeFile(t, f.path("hosts"), uplink.address+" "+name+"\n"),
		writeFile(t, f.path("tinyproxy.conf"), "Port 8888\nTimeout 600\nConnectPort 443\nMaxClients 100\nLogLevel Warning\n"))

	f.address = "/dns4/" + name + "/tcp/443/tls/ws"
	f.master.on = server
	f.master.command = append(f.master.command, "--listen", "/ip4/127.0.0.1/tcp/4001/ws")
	for _, slave := range f.slaves {
		slave.on = office
		slave.env = []string{"HTTPS_PROXY=http://" + proxy}
		slave.command = append(slave.command, "--ca", f.path("ca.pem"))
	}
	f.launch()
	check(t, f.ask(5000))
	check(t, f.startOther(f.slaves[0], "check").wait())

	// Both the proxy and the authority are needed.
	fails := func(slave party, phrase string, flags ...string) {
		p := f.startOther(&slave, "check", flags...)
		if p.wait() == nil {
			t.Errorf("want a failure with %q", phrase)
		}
		mentions(t, &p.log, phrase)
	}
	direct := *f.slaves[0]
	direct.env = nil
	fails(direct, "lookup "+name)
	fails(direct, "unreachable", "--dial", "/ip4/"+uplink.address+"/tcp/443/tls/ws")
	fails(*f.slaves[0], "unknown authority", "--ca", "")

	f.startLoad(gentle).flows()
	nginx.kill()
	startNginx()
	f.recovers(afterRepair)

	f.master.kill()
	f.start(f.master)
	f.recovers(afterRepair)

	uplink.cut() // beyond the proxy, so the slaves' own connections stay up
	time.Sleep(16 * time.Second)
	uplink.heal()
	f.recovers(afterRepair)
}
