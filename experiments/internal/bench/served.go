package bench

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/internal/servers"
	"github.com/hushknn/hushknn/protocol"
)

// In these cases each party is a process. The memory is the master's, unless a command is timed.
var servedCases = []benchmark{
	{name: "served/init/command", small: 1000, unit: "rows", order: linear, run: initialize},
	{name: "served/slave-check/command", small: 1000, unit: "rows", order: linear, run: checkSlave},
	{name: "served/calibrate/command", small: 1000, unit: "rows a site", order: linear, run: calibrate},
	{name: "served/classify/command", small: 200, unit: "queries", order: linear, run: classifyDirectly},
	{name: "served/classify-server/command", small: 200, unit: "queries", order: linear, run: classifyThroughServer},
	{name: "served/csv/http", small: 200, unit: "queries", order: linear, run: postCSV},
	{name: "served/json/http", small: 200, unit: "queries", order: linear, run: postJSON},
	{name: "served/one-a-request/http", small: 5, unit: "queries", order: linear, run: postSingly(1)},
	{name: "served/64-clients/http", small: 100, unit: "queries", order: linear, run: postSingly(64)},
}

// A deployment is the files of a federation of processes.
type deployment struct {
	*trial
	file, masterKey string
	siteKeys        []string
	token           string // given to the master, which would otherwise write one in the user's home
	tokenFile       string
	log             io.Writer // of the running parties
	init            []string  // the command that makes the file, but for its sample
}

// deploy makes a federation of the generated rows.
func (t *trial) deploy() *deployment {
	return t.deployWith(sites, t.siteFiles(siteRows)[0], "--calibrate", "--protocol=blind")
}

// deployWith makes the keys of so many sites, and their federation file from a sample and further flags of init.
func (t *trial) deployWith(sites int, sample string, flags ...string) *deployment {
	d := &deployment{trial: t, file: t.temp("federation.toml"), masterKey: t.temp("master.key"), log: os.Stderr}
	must(protocol.CreateKey(d.masterKey))
	d.makeToken()
	d.init = []string{"init", "--key", d.masterKey, "--address", must(servers.SpareAddress()), "--label=class", "--budget=-1", "--group=1"}
	d.init = append(d.init, flags...)
	for i := range sites {
		d.siteKeys = append(d.siteKeys, t.temp("site.key"))
		d.init = append(d.init, fmt.Sprintf("--site=site%d=%s", i, must(protocol.CreateKey(d.siteKeys[i])).ID()))
	}
	check(os.WriteFile(d.file, t.command("master", append(d.init, "--sample", sample)...), 0o666))
	return d
}

func (d *deployment) makeToken() {
	d.token = rand.Text()
	d.tokenFile = d.temp("token")
	check(os.WriteFile(d.tokenFile, []byte(d.token), 0o600))
}

// as returns the arguments of a party's subcommand.
func (d *deployment) as(key, subcommand string, args ...string) []string {
	return append([]string{subcommand, "--federation", d.file, "--key", key}, args...)
}

// start runs a party until the trial ends, and returns its process ID.
func (d *deployment) start(name string, args []string) int {
	cmd := d.program(name, args...)
	cmd.Stderr = d.log
	check(cmd.Start())
	d.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended already
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

// startSlaves starts a slave on each file. The first takes further flags.
func (d *deployment) startSlaves(files []string, first ...string) {
	for i, path := range files {
		args := d.as(d.siteKeys[i], "serve", "--data", path)
		if i == 0 {
			args = append(args, first...)
		}
		d.start("slave", args)
	}
}

// serve starts every party, and returns once the master can answer.
func (d *deployment) serve(files []string, firstSlaveFlags ...string) (url string, pid int) {
	address := must(servers.SpareAddress())
	url = "http://" + address
	pid = d.start("master", d.as(d.masterKey, "serve", "--http", address, "--token-file", d.tokenFile))
	d.startSlaves(files, firstSlaveFlags...)
	d.awaitReady(url)
	return url, pid
}

// awaitReady returns once a server can answer.
func (t *trial) awaitReady(url string) {
	for deadline := time.Now().Add(protocol.DefaultWait); ; time.Sleep(10 * time.Millisecond) {
		reply, err := http.Get(url + "/readyz")
		if err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK {
			return
		}
		check(t.ctx.Err())
		want("the server is late", time.Now().After(deadline), false)
	}
}

func wantFederation(text []byte) {
	want("columns", len(must(protocol.ParseFederation(bytes.NewReader(text))).Schema.Columns), columns)
}

func initialize(t *trial) {
	args := append(t.deploy().init, "--sample", t.rows("site0.csv", t.n))
	wantFederation(timed(t, func() []byte { return t.command("master", args...) }))
}

func checkSlave(t *trial) {
	d := t.deploy()
	d.serve(t.siteFiles(siteRows))
	args := d.as(d.siteKeys[0], "check", "--data", t.rows("site0.csv", t.n))
	want("the master was reached", bytes.Contains(timed(t, func() []byte { return t.command("slave", args...) }), []byte("reached")), true)
}

func calibrate(t *trial) {
	d := t.deploy()
	d.startSlaves(t.siteFiles(t.n))
	run := func() []byte { return t.command("master", d.as(d.masterKey, "calibrate")...) }
	run() // until the slaves have read their rows
	wantFederation(timed(t, func() []byte {
		d.allowCalibration()
		return run()
	}))
}

// allowCalibration gives every site's consent to one more.
func (d *deployment) allowCalibration() {
	f := must(protocol.ReadFederation(d.file))
	for _, key := range d.siteKeys {
		must(protocol.Accept(f, must(protocol.ReadKey(key)), key+".state", protocol.Consent{Calibrate: true}, nil))
	}
}

// classifyDirectly includes the wait for the slaves, which are up already, to dial again.
func classifyDirectly(t *trial) {
	d := t.deploy()
	d.startSlaves(t.siteFiles(siteRows))
	t.classifyWith(d.as(d.masterKey, "classify"))
}

func classifyThroughServer(t *trial) {
	d := t.deploy()
	url, _ := d.serve(t.siteFiles(siteRows))
	t.classifyWith([]string{"classify", "--server", url, "--token-file", d.tokenFile})
}

func (t *trial) classifyWith(args []string) {
	queries := t.rows("queries.csv", t.n)
	wantClasses(predictions(timed(t, func() []byte { return t.command("master", append(args, queries)...) })), t.n)
	t.beside("simulate", append([]string{queries}, t.siteFiles(siteRows)...)...)
}

// request returns the body of the master's reply.
func (d *deployment) request(client *http.Client, method, url, contentType string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(d.ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Authorization", "Bearer "+d.token)
	reply, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return io.ReadAll(reply.Body)
}

// post times so many clients that send each body once between them, and returns the replies.
func (t *trial) post(kind string, bodies [][]byte, clients int) [][]byte {
	d := t.deploy()
	url, pid := d.serve(t.siteFiles(siteRows))
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	replies := timed(t, func() [][]byte {
		replies := make([][]byte, len(bodies))
		var group errgroup.Group
		for first := range clients {
			group.Go(func() (err error) {
				for i := first; i < len(bodies) && err == nil; i += clients {
					replies[i], err = d.request(client, http.MethodPost, url+"/v1/classify", kind, bodies[i])
				}
				return err
			})
		}
		return must(replies, group.Wait())
	})
	t.Peak = peakOf(pid)
	return replies
}

func postCSV(t *trial) {
	body := must(os.ReadFile(t.rows("queries.csv", t.n)))
	wantClasses(predictions(t.post("text/csv", [][]byte{body}, 1)[0]), t.n)
	t.besidePooled(protocol.DefaultSettings(), t.n)
}

// jsonRows returns each query as an object.
func (t *trial) jsonRows() (rows []string) {
	for row := range t.points("queries", t.n) {
		members := make([]string, columns)
		for j := range members {
			members[j] = fmt.Sprintf("%q:%s", header[j], formatNumber(row[j]))
		}
		rows = append(rows, "{"+strings.Join(members, ",")+"}")
	}
	return rows
}

func jsonBody(rows ...string) []byte { return []byte(`{"rows":[` + strings.Join(rows, ",") + "]}") }

func jsonPredictions(text []byte) []int {
	type result struct{ Prediction string }
	var reply struct{ Results []result }
	check(json.Unmarshal(text, &reply))
	if reply.Results == nil {
		check(fmt.Errorf("the reply is %s", text))
	}
	return each(reply.Results, func(r result) int { return parseClass(r.Prediction) })
}

func postJSON(t *trial) {
	wantClasses(jsonPredictions(t.post("application/json", [][]byte{jsonBody(t.jsonRows()...)}, 1)[0]), t.n)
	t.besidePooled(protocol.DefaultSettings(), t.n)
}

func postSingly(clients int) func(*trial) {
	return func(t *trial) {
		bodies := each(t.jsonRows(), func(row string) []byte { return jsonBody(row) })
		wantClasses(slices.Concat(each(t.post("application/json", bodies, clients), jsonPredictions)...), t.n)
	}
}
