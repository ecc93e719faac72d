package bench

import (
	"path/filepath"
	"strconv"

	"github.com/hushknn/hushknn/internal/servers"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

var (
	nearest = vault.SearchOptions{K: neighbours}
	exactly = vault.SearchOptions{K: neighbours, Exact: true}

	vectorVault    = design{format: "fvecs"}
	tableVault     = design{format: "csv", Options: vault.Options{Hints: byClass}}
	s3Vault        = design{format: "fvecs", s3: true}
	lshVault       = design{format: "fvecs", Options: vault.Options{LSH: &vault.LSH{}}}
	cosineVault    = design{format: "fvecs", Options: vault.Options{Metric: knn.Cosine}}
	manhattanVault = design{format: "fvecs", Options: vault.Options{Metric: knn.Manhattan}}
)

var vaultCases = []benchmark{
	{name: "vault/build/library", small: 1000, unit: "rows", order: clustering, run: besideIVF("ivf-build", vectorVault.timeBuild)},
	{name: "vault/build-table/library", small: 1000, unit: "rows", order: clustering, run: tableVault.timeBuild},
	{name: "vault/build-lsh/library", small: 1000, unit: "rows", order: linear, run: lshVault.timeBuild},
	{name: "vault/build-s3/library", small: 1000, unit: "rows", order: clustering, run: s3Vault.timeBuild},
	{
		name:  "vault/search/library",
		small: 1000,
		unit:  "rows",
		order: linear,
		run:   besideIVF("ivf-search", vectorVault.timeSearch(nearest, someQueries)),
	},
	{name: "vault/search-one-a-call/library", small: 1000, unit: "rows", order: linear, run: vectorVault.timeSearch(nearest, 1)},
	{name: "vault/search-exact/library", small: 1000, unit: "rows", order: linear, run: searchExactly},
	{name: "vault/search-cosine/library", small: 1000, unit: "rows", order: linear, run: cosineVault.timeSearch(nearest, someQueries)},
	{name: "vault/search-manhattan/library", small: 1000, unit: "rows", order: linear, run: manhattanVault.timeSearch(nearest, someQueries)},
	{name: "vault/search-lsh/library", small: 1000, unit: "rows", order: linear, run: lshVault.timeSearch(nearest, someQueries)},
	{name: "vault/search-s3/library", small: 1000, unit: "rows", order: linear, run: s3Vault.timeSearch(nearest, someQueries)},
	{name: "vault/load-for-a-site/library", small: 1000, unit: "rows", order: linear, run: loadForSite},
}

// A design is a kind of vault.
type design struct {
	vault.Options
	format string
	s3     bool
}

// newStore returns a new key and an empty directory, with the commands' default cache.
func (t *trial) newStore() vault.Config {
	config := vault.Config{Key: t.temp("key"), Store: t.temp("store"), CacheBytes: 256 << 20}
	check(vault.GenerateKey(config.Key))
	return config
}

// stores returns a function that gives a new key and an empty store each time.
func (d design) stores(t *trial) func() vault.Config {
	if !d.s3 {
		return t.newStore
	}
	endpoint := servers.Use(t, func() (*servers.Server, error) { return servers.S3(t.scratch) })
	return func() vault.Config {
		config := t.newStore()
		config.Store = "s3://bucket/" + filepath.Base(filepath.Dir(config.Store)) + "?endpoint=" + endpoint
		return config
	}
}

func (d design) build(t *trial, config vault.Config) vault.Config {
	v, _, err := vault.Build(t.ctx, config, table.Source{Path: t.rows("rows."+d.format, t.n)}, d.Options)
	check(err)
	return must(config, v.Close())
}

// open opens a vault until the trial ends.
func (t *trial) open(config vault.Config) *vault.Vault {
	v := must(vault.Open(t.ctx, config))
	t.Cleanup(func() { check(v.Close()) })
	return v
}

func wantMatches(found [][]vault.Match) {
	wantClasses(each(found, func(matches []vault.Match) int { return matches[0].Serial % classes }), someQueries)
}

func (d design) queries(t *trial, v *vault.Vault) *knn.Rows {
	return t.load(t.rows("queries."+d.format, someQueries), v.Schema()).Rows
}

// wantVault fails unless a vault has so many rows, and finds the right ones.
func (d design) wantVault(t *trial, config vault.Config, rows int) {
	v := t.open(config)
	want("rows", v.Info().Rows, rows)
	wantMatches(must(v.Search(t.ctx, d.queries(t, v), nearest)))
}

func (d design) timeBuild(t *trial) {
	t.rows("rows."+d.format, t.n) // so that making it is not timed
	newStore := d.stores(t)
	var config vault.Config
	d.wantVault(t, timedAfter(t, func() { config = newStore() }, func() vault.Config { return d.build(t, config) }), t.n)
}

// timeSearch opens the vault afresh for each pass, so that no block is cached.
func (d design) timeSearch(options vault.SearchOptions, perCall int) func(*trial) {
	return func(t *trial) {
		config := d.build(t, d.stores(t)())
		queries := d.queries(t, t.open(config))
		wantMatches(timed(t, func() [][]vault.Match {
			v := must(vault.Open(t.ctx, config))
			defer v.Close()
			return inCalls(queries, perCall, func(some *knn.Rows) ([][]vault.Match, error) { return v.Search(t.ctx, some, options) })
		}))
	}
}

func besideIVF(job string, run func(*trial)) func(*trial) {
	return func(t *trial) {
		run(t)
		t.beside(job, t.rows("rows.fvecs", t.n), t.rows("queries.fvecs", someQueries), formatNumber(vault.DefaultRecall))
	}
}

func searchExactly(t *trial) {
	vectorVault.timeSearch(exactly, someQueries)(t)
	t.beside("search", t.rows("rows.fvecs", t.n), t.rows("queries.fvecs", someQueries), "euclidean", strconv.Itoa(someQueries))
}

func loadForSite(t *trial) {
	config := tableVault.build(t, t.newStore())
	schema := t.open(config).Schema()
	labels := timed(t, func() []float64 {
		v := must(vault.Open(t.ctx, config))
		defer v.Close()
		batch, _, err := v.Rows(t.ctx, schema, false)
		return must(batch, err).Labels
	})
	wantClasses(each(labels, rounded), t.n)
}
