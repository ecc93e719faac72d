package vault

import (
	"strings"
	"testing"

	"github.com/hushknn/hushknn/internal/servers"
	"github.com/hushknn/hushknn/table"
)

func TestBuildStoresOneResultOfAQuery(t *testing.T) {
	source := table.Source{
		Path:  servers.Use(t, servers.Postgres),
		Query: "SELECT i * i AS x, 'run ' || pg_backend_pid() AS class FROM generate_series(1, 3) AS i",
	}
	v := build(t, newConfig(t), source, Options{Hints: table.Hints{Label: "class"}})
	classes := v.Schema().Classes
	if len(classes) != 1 {
		t.Fatalf("the classes %q come from more than one run", classes)
	}
	want := strings.ReplaceAll("x,class\n1,RUN\n4,RUN\n9,RUN\n", "RUN", classes[0])
	if got := exported(t, v); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBuildStoresArraysAsVectors(t *testing.T) {
	source := table.Source{
		Path:  servers.Use(t, servers.Postgres),
		Query: "SELECT ARRAY[i, 0.5]::real[] AS embedding FROM generate_series(1, 2) AS i",
	}
	const want = "0,1\n1,0.5\n2,0.5\n"
	if got := exported(t, build(t, newConfig(t), source, Options{})); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
