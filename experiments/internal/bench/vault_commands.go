package bench

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/internal/servers"
	"github.com/hushknn/hushknn/vault"
)

var vaultCommandCases = []benchmark{
	{name: "vault/build/command", small: 1000, unit: "rows", order: clustering, run: buildCommand},
	{name: "vault/search/command", small: 1000, unit: "rows", order: linear, run: searchCommand},
	{name: "vault/search-where/command", small: 1000, unit: "rows", order: linear, run: searchWhereCommand},
	{name: "vault/search-columns/command", small: 1000, unit: "rows", order: linear, run: searchColumnsCommand},
	{name: "vault/search/http", small: 1000, unit: "rows", order: linear, run: searchOverHTTP},
	{name: "vault/get/command", small: 1000, unit: "rows", order: linear, run: getCommand},
	{name: "vault/classify/command", small: 1000, unit: "rows", order: linear, run: classifyCommand},
	{name: "vault/add/command", small: 1000, unit: "rows", order: clustering, run: addCommand},
	{name: "vault/delete-half/command", small: 1000, unit: "rows", order: linear, run: deleteCommand},
	{name: "vault/compact/command", small: 1000, unit: "rows", order: clustering, run: compactCommand},
	{name: "vault/rekey/command", small: 1000, unit: "rows", order: linear, run: rekeyCommand},
	{name: "vault/verify/command", small: 1000, unit: "rows", order: linear, run: verifyCommand},
	{name: "vault/export/command", small: 1000, unit: "rows", order: linear, run: exportCommand},
	{name: "vault/build-images/command", small: 5, unit: "images", order: linear, run: buildImagesCommand},
	{name: "vault/export-images/command", small: 5, unit: "images", order: linear, run: exportImagesCommand},
}

func (t *trial) vaultCommand(config vault.Config, subcommand string, args ...string) []byte {
	return t.command("vault", append([]string{subcommand, "--key", config.Key, "--store", config.Store}, args...)...)
}

// timeWriting times a command on the store that prepare makes for each pass, and returns the last.
func (t *trial) timeWriting(prepare func() vault.Config, subcommand string, args ...string) (config vault.Config) {
	timedAfter(t, func() { config = prepare() }, func() []byte { return t.vaultCommand(config, subcommand, args...) })
	return config
}

// timeReading times a command on a vault of a table, and returns what it printed.
func (t *trial) timeReading(subcommand string, args ...string) []byte {
	config := t.tableVault()
	return timed(t, func() []byte { return t.vaultCommand(config, subcommand, args...) })
}

func (t *trial) tableVault() vault.Config { return tableVault.build(t, t.newStore()) }

func buildCommand(t *trial) {
	tableVault.wantVault(t, t.timeWriting(t.newStore, "build", "--label=class", t.rows("rows.csv", t.n)), t.n)
}

func wantMatchedIDs(out []byte) {
	wantClasses(each(firsts(column(out, "id"), neighbours), func(id string) int { return parseClass(id) % classes }), someQueries)
}

func searchCommand(t *trial) {
	wantMatchedIDs(t.timeReading("search", t.rows("queries.csv", someQueries)))
}

func searchWhereCommand(t *trial) {
	ids := column(t.timeReading("search", "--where=class=2", t.rows("queries.csv", someQueries)), "id")
	want("matches", len(ids), someQueries*neighbours)
	for _, id := range ids {
		want("the class of row "+id, parseClass(id)%classes, 2)
	}
}

func searchColumnsCommand(t *trial) {
	cells := column(t.timeReading("search", "--columns=class,x00", t.rows("queries.csv", someQueries)), "class")
	wantClasses(each(firsts(cells, neighbours), parseClass), someQueries)
}

// searchOverHTTP times a server whose cache is warm from the second pass on.
func searchOverHTTP(t *trial) {
	config := t.tableVault()
	d := &deployment{trial: t, log: os.Stderr}
	d.makeToken()
	address := must(servers.SpareAddress())
	pid := d.start("vault", []string{"serve", "--key", config.Key, "--store", config.Store, "--http", address, "--token-file", d.tokenFile})
	t.awaitReady("http://" + address)
	body := must(os.ReadFile(t.rows("queries.csv", someQueries)))
	wantMatchedIDs(timed(t, func() []byte {
		return must(d.request(http.DefaultClient, http.MethodPost, "http://"+address+"/v1/search", "text/csv", body))
	}))
	t.Peak = peakOf(pid)
}

func getCommand(t *trial) {
	wantClasses(each(column(t.timeReading("get", "0", "1", "2"), "class"), parseClass), 3)
}

func rekeyCommand(t *trial) {
	newKey := t.newStore().Key
	config := t.timeWriting(t.tableVault, "rekey", "--new-key", newKey)
	config.Key = newKey
	tableVault.wantVault(t, config, t.n)
}

func classifyCommand(t *trial) {
	wantClasses(predictions(t.timeReading("classify", t.rows("queries.csv", someQueries))), someQueries)
}

func addCommand(t *trial) {
	tableVault.wantVault(t, t.timeWriting(t.tableVault, "add", t.rows("site0.csv", t.n)), 2*t.n)
}

// firstHalf returns the ids of half the rows.
func (t *trial) firstHalf() (ids []string) {
	for i := range t.n / 2 {
		ids = append(ids, strconv.Itoa(i))
	}
	return ids
}

func deleteCommand(t *trial) {
	list := t.temp("ids")
	check(os.WriteFile(list, []byte(strings.Join(t.firstHalf(), "\n")), 0o666))
	tableVault.wantVault(t, t.timeWriting(t.tableVault, "delete", "--from", list), t.n/2)
}

func compactCommand(t *trial) {
	config := t.timeWriting(func() vault.Config {
		config := t.tableVault()
		return must(config, t.open(config).Delete(t.ctx, t.firstHalf()))
	}, "compact")
	tableVault.wantVault(t, config, t.n/2)
	want("deleted rows still stored", t.open(config).Info().Deleted, 0)
}

func verifyCommand(t *trial) {
	want("objects were verified", bytes.Contains(t.timeReading("verify"), []byte("objects")), true)
}

func exportCommand(t *trial) {
	want("the export is the input", bytes.Equal(t.timeReading("export"), must(os.ReadFile(t.rows("rows.csv", t.n)))), true)
}

func buildImagesCommand(t *trial) {
	want("images", t.open(t.timeWriting(t.newStore, "build", t.pictures("jpg", t.n))).Info().Rows, t.n)
}

func exportImagesCommand(t *trial) {
	config := t.newStore()
	t.vaultCommand(config, "build", t.pictures("jpg", t.n))
	var out string
	timedAfter(t, func() { out = t.temp("out") }, func() []byte { return t.vaultCommand(config, "export", "--out", out) })
	want("images", len(must(filepath.Glob(filepath.Join(out, "*", "*.jpg")))), t.n)
}
